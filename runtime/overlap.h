// Whether strided tensors share memory. Two column ranges of one matrix do not, although each lies
// within the other's span.
#ifndef REDC_RUNTIME_OVERLAP_H
#define REDC_RUNTIME_OVERLAP_H

#include "manifest/format.h"

// Its span is below 2^48 elements. Strides count elements, and are 0 where the extent is 1.
typedef struct {
  uint64_t address;
  int element_bytes, rank;
  int64_t extents[REDC_MANIFEST_MAX_RANK], strides[REDC_MANIFEST_MAX_RANK];
  int64_t bytes; // from its first element to the end of its last; 0 if it is empty
} redc_footprint;

// Both may say yes for strides so entangled that a short search cannot tell.
bool redc_overlaps(const redc_footprint *a, const redc_footprint *b);
bool redc_overlaps_itself(const redc_footprint *tensor);

#endif
