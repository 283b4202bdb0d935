// The rules for a layout and its vector: the widest loads that the data is sure to allow.
#include "plan/planner.h"

// The widest vector with which adjacent threads still share cache lines, and at least a word.
static int packed_vector(const redc_problem *problem) {
  int vector = redc_widest_vector(problem);
  while (vector * problem->element_bytes > WORD_BYTES && vector > 1 &&
         row_bytes(problem) * (vector / redc_gcd(vector, problem->length)) > MAX_PACKED_BYTES)
    vector /= 2;
  return vector;
}

// Not beside a map, whose stores would each fill only part of a sector.
bool redc_packs_rows(const planner *p) {
  const redc_problem *problem = &p->problem;
  const redc_schedule *s = p->schedule;
  bool is_free = s->threads <= 1 && s->blocks <= 1 && s->cluster <= 1 &&
                 !problem->batch_invariant && s->vector != 1;
  return is_free && problem->dense_rows && !problem->stores &&
         problem->aligned < packed_vector(problem) && row_bytes(problem) < MIN_PEELED_BYTES;
}

static void choose_vector(planner *p) {
  const redc_problem *problem = &p->problem;
  redc_schedule *s = p->schedule;
  int widest = redc_widest_vector(problem);
  bool along_row = s->layout == REDC_LAYOUT_ROW, contiguous = s->layout == problem->contiguous;
  bool may_peel = contiguous && problem->peelable && !problem->batch_invariant;
  int64_t run = along_row ? problem->length : problem->rows;
  if (!along_row && problem->state_bytes * widest > 2 * MAX_SMALL_STATE && widest > 2)
    widest /= 2; // each column has accumulators of its own
  if (s->layout == REDC_LAYOUT_PACKED)
    choose(&s->vector, packed_vector(problem));
  else if (may_peel && run * problem->element_bytes >= MIN_PEELED_BYTES)
    choose(&s->vector,
           redc_min(widest,
                    redc_max(problem->aligned, redc_power_of_two_down(run / MIN_PEELED_VECTORS))));
  choose(&s->vector, contiguous ? redc_min(problem->aligned, widest) : 1);
  choose(&s->peel, may_peel && s->vector > problem->aligned);
  if (s->peel)
    because(p, "the data is not always aligned, so its ends are loaded apart from its vectors");
  else if (s->layout != REDC_LAYOUT_PACKED && s->vector > problem->aligned)
    because(p, "only %d adjacent elements are sure to be aligned, so a vector takes several loads",
            problem->aligned);
}

void redc_choose_layout(planner *p) {
  redc_schedule *s = p->schedule;
  const redc_problem *problem = &p->problem;
  if (!s->layout && redc_packs_rows(p)) {
    s->layout = REDC_LAYOUT_PACKED;
    because(p, "rows are short and follow each other, so a thread loads whole vectors of them");
  } else if (!s->layout && (problem->contiguous == REDC_LAYOUT_COLUMN || !problem->sweeps)) {
    s->layout = REDC_LAYOUT_COLUMN;
    because(p, "vectors run across the kept index");
  } else if (!s->layout) {
    s->layout = REDC_LAYOUT_ROW;
    because(p, problem->contiguous ? "vectors run along the row, which is contiguous"
                                   : "no index is contiguous, so loads are single elements");
  }
  choose(&s->strided,
         s->layout == REDC_LAYOUT_ROW && problem->interleaved_run && !problem->batch_invariant);
  choose_vector(p);
  choose(&s->run, s->layout == REDC_LAYOUT_PACKED ? problem->length : 1);
}
