// --tune: searches for the schedule with which a kernel is fastest on this GPU.
#ifndef REDC_RUN_TUNE_H
#define REDC_RUN_TUNE_H

#include "redc-run/verify.h"

// The session's PTX has passed this trial. Prints the winner.
bool redc_tune(redc_trial *trial);

#endif
