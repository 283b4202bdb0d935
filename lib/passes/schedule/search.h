// What the files of the plan step share. It rewrites copies of a nest in a few ways, schedules each
// by the rules, and keeps the candidate with the least estimated time.
#ifndef REDC_PASSES_SCHEDULE_SEARCH_H
#define REDC_PASSES_SCHEDULE_SEARCH_H

#include "ir/nests.h"
#include "passes/passes.h"
#include "passes/schedule/rewrites.h"
#include "passes/simplify/simplify.h"
#include "plan/estimate.h"

// The plan step on one variant.
typedef struct {
  redc_pass *pass;
  redc_module *module;
  redc_op *variant;
  redc_sizes sizes;
  // Null, or that of the last long pass before this launch, or else of the last launch.
  const redc_work *before;
} redc_search;

// A coalesced nest with a schedule.
typedef struct {
  redc_op *nest;
  redc_features features;
  redc_schedule asked, schedule; // what the rules were given, and what they made of it
  redc_work work;
  redc_time time;
  bool turns_back; // it reads first what the long pass before it touched last
  bool is_faulty;  // the schedule cannot be met
} redc_planned_nest;

// One way to compute some statements. Its ops stand in a scratch variant, under the same guards.
typedef struct {
  redc_op *scratch; // null for no candidate
  REDC_LIST(redc_planned_nest) nests;
  REDC_LIST(const char *) notes; // for --explain
  double microseconds, floor;
  bool is_faulty;
} redc_candidate;

// ---- candidate.c ----

// A draft is a candidate that is yet to be planned. It ends in a copy of the nest.
redc_candidate redc_draft_of(redc_search *s, const redc_op *nest);
redc_candidate redc_copy_draft(redc_search *s, redc_candidate draft);
// Adds a copy of another nest.
redc_op *redc_extend_draft(redc_search *s, redc_candidate *draft, const redc_op *nest);

static inline redc_op *redc_last_nest(redc_candidate c) {
  return c.scratch->regions[0]->last;
}

void redc_note(redc_search *s, redc_candidate *c, const char *format, ...) REDC_PRINTF(3, 4);
void redc_add_planned(redc_search *s, redc_candidate *c, redc_planned_nest planned);
// The candidate's ops replace the nest. `outer` is null, or the candidate that the nest stands in.
void redc_replace_by(redc_search *s, redc_candidate *outer, redc_op *nest, redc_candidate c);

// What `before` is for the launch after the candidate.
const redc_work *redc_work_before_next(const redc_search *s, redc_candidate c);

// The estimate is rough, so the rules' own choice holds unless the other is clearly faster.
bool redc_beats(const redc_search *s, double microseconds, double holder);
redc_candidate redc_prefer(const redc_search *s, redc_candidate holder, redc_candidate challenger);
// Whether the launches are too short for the estimate to rank.
bool redc_is_brief(double microseconds);
// Whether nothing could be much faster.
bool redc_is_near_floor(const redc_search *s, double microseconds, double floor);

// ---- choose_schedule.c ----

// The user's keys and the pass's options.
redc_schedule redc_asked_of(const redc_search *s, const redc_op *nest);
// Coalesces the nest, and takes the steps that need no decision.
void redc_prepare_nest(redc_search *s, redc_op *nest);
// Whether it goes through a tensor that would take much of the second-level cache.
bool redc_is_long_pass(const redc_search *s, const redc_work *work);
// For a nest that is prepared: by the rules alone, and the best of a few variations on them.
redc_planned_nest redc_follow_rules(redc_search *s, redc_op *nest, redc_summary *summary,
                                    redc_schedule asked);
redc_planned_nest redc_choose_schedule(redc_search *s, redc_op *nest);

// ---- tile.c ----

// A step that changes which points one thread holds.
typedef struct {
  enum { REDC_UNROLL_KEPT, REDC_UNROLL_SWEPT, REDC_UNROLL_PIECES, REDC_TRANSPOSE } kind;
  int position; // of the index; for a transposition, the one that the stores follow
  int factor;
  int64_t steps;     // of an index that is unrolled, or INT64_MAX
  int across, lanes; // for a transposition: the index that the loads follow, and its lanes
} redc_tiling;

typedef REDC_LIST(redc_tiling) redc_tilings;

redc_tilings redc_propose_tilings(redc_search *s, redc_op *nest);
void redc_apply_tiling(redc_search *s, redc_candidate *draft, redc_tiling tiling);

// ---- plan_ragged.c ----

// Gives a nest that has a `bin` op a binned schedule. If none meets the user's keys, it removes the
// op instead and returns false, so that the nest is planned like any other.
bool redc_plan_bins(redc_search *s, redc_op *nest, redc_planned_nest *planned);

// ---- search.c, share_rows.c, share_peak.c, fill_wave.c and specialize.c ----

// The nests have loads and stores, and their indices are in order. They are left as they are.
redc_candidate redc_plan_nest(redc_search *s, const redc_op *nest);
// Both nests in one pass over memory, if one sums the columns of the other's rows.
redc_candidate redc_plan_rows_and_columns(redc_search *s, const redc_op *first,
                                          const redc_op *second);
// The second nest alone, if it can do without the maximum that the first stores for it.
redc_candidate redc_plan_shared_peak(redc_search *s, const redc_op *first, const redc_op *second);
// The same plan, but for nests whose open columns should get their blocks at launch.
redc_candidate redc_fill_waves(redc_search *s, redc_candidate c);

// Puts guarded copies before a variant that has no guards, or is marked general. One that is marked
// usual gets more guards instead.
void redc_add_variants(redc_search *s);
// Leaves to later variants the calls in which a planned nest would need indices of 64 bits.
void redc_guard_counts(redc_module *module, redc_op *variant);

#endif
