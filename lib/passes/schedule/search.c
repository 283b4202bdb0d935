// The candidates for one nest. Each level makes one decision, and leaves the rest to the next:
//
//   rescale a sum of exponentials, or not
//     one launch, or one for each sweep, whose stores come early or late
//       unroll or tile some indices, one step after another
//         factor the reduction, where the rules say so
//           a schedule
//
// At each, the rules' choice comes first, and the other is tried only if that is far from the
// floor.
#include "passes/schedule/search.h"

enum { MAX_TILINGS = 3, MAX_OPEN_TILINGS = 2 }; // one after another; open sizes have many variants

static const double sure_gain = 1.015; // between estimates of plans that differ in one rewrite

static bool is_settled(const redc_search *s, redc_candidate c) {
  // As in redc_choose_schedule, the estimate may not decide how a batch-invariant row is swept.
  bool is_bound = s->module->batch_invariant && c.nests.items[0].features.sweeps;
  return !c.is_faulty && (is_bound || redc_is_near_floor(s, c.microseconds, c.floor));
}

// ---- Factoring ----

static redc_candidate plan_factored(redc_search *s, redc_candidate prepared) {
  if (!redc_can_factor(redc_last_nest(prepared)) || redc_last_nest(prepared)->schedule)
    return (redc_candidate){0};
  redc_candidate c = redc_copy_draft(s, prepared);
  redc_op *nest = redc_last_nest(c);
  redc_summary summary = redc_summarize(s->module, nest);
  redc_factoring how = redc_plan_factoring(s->module, nest, &summary, s->pass->device);
  if (!how.parts)
    return (redc_candidate){0};
  redc_note(s, &c, "%s",
            s->module->batch_invariant
                ? "its rows are long, so equal parts of each are reduced first"
            : how.takes_runs
                ? "each of its runs is reduced first, as a row of its own"
                : "reduced in interleaved parts first, which makes aligned vectors of its columns");
  redc_add_planned(s, &c, redc_choose_schedule(s, redc_factor_reduction(s->module, nest, how)));
  redc_search second = *s;
  second.before = redc_work_before_next(s, c);
  redc_add_planned(s, &c, redc_choose_schedule(&second, nest));
  return c;
}

static redc_candidate plan_flat(redc_search *s, redc_candidate draft) {
  redc_candidate direct = redc_copy_draft(s, draft);
  redc_prepare_nest(s, redc_last_nest(direct));
  redc_candidate factored = plan_factored(s, direct);
  if (factored.scratch && !factored.is_faulty)
    return factored;
  redc_add_planned(s, &direct, redc_choose_schedule(s, redc_last_nest(direct)));
  return direct;
}

// ---- Tilings ----

// The step that gains most, or a smaller one that gains nearly as much. It is applied to the draft.
static redc_candidate take_best_step(redc_search *s, redc_candidate *draft) {
  redc_tilings tilings = redc_propose_tilings(s, redc_last_nest(*draft));
  redc_candidate before = *draft, leader = {0};
  for (int i = 0; i < tilings.count; i++) {
    redc_candidate tiled = redc_copy_draft(s, before);
    redc_apply_tiling(s, &tiled, tilings.items[i]);
    redc_candidate c = plan_flat(s, tiled);
    if (c.is_faulty || (leader.scratch && c.microseconds * sure_gain >= leader.microseconds))
      continue;
    leader = c;
    *draft = tiled;
  }
  return leader;
}

// With fixed sizes, only tensors that are not aligned come to a variant that follows another and
// has no guards. Those are rare, and its first step gains the most.
static int most_tilings(const redc_search *s) {
  if (s->sizes.are_guessed)
    return MAX_OPEN_TILINGS;
  bool follows = s->variant->previous && s->variant->previous->code == REDC_OP_VARIANT;
  return follows && !redc_is_guarded(s->variant) ? 1 : MAX_TILINGS;
}

// A first step may be taken for a small gain where there are no tuned rules to upset: in a nest
// that is elementwise, or whose rows each have one thread. A ragged row's length is only a guess.
static bool is_eager(const redc_search *s, redc_candidate draft, redc_candidate best) {
  const redc_planned_nest *plan = &best.nests.items[0];
  bool is_alone = plan->schedule.threads == 1 && plan->schedule.blocks == 1 &&
                  !plan->features.ragged && !s->module->batch_invariant;
  return (is_alone || !redc_first_sweep(redc_last_nest(draft))) && !s->sizes.are_guessed &&
         !redc_is_brief(best.microseconds) && best.microseconds >= best.floor * sure_gain;
}

// The estimate counts too little for the registers that an unrolled sweep takes.
static bool gains_surely(redc_candidate next, redc_candidate best) {
  const redc_planned_nest *before = &best.nests.items[0], *after = &next.nests.items[0];
  return next.microseconds * sure_gain < best.microseconds &&
         (!redc_first_sweep(before->nest) || after->work.registers <= before->work.registers);
}

// `best` is the draft's plan as it stands.
static redc_candidate plan_tiled(redc_search *s, redc_candidate draft, redc_candidate best) {
  bool is_factored = best.nests.count > 1;
  int rounds = is_factored ? 0 : most_tilings(s);
  for (int round = 0; round < rounds && !best.is_faulty; round++) {
    bool eager = !round && is_eager(s, draft, best), settled = is_settled(s, best);
    if (settled && !eager)
      break;
    redc_candidate next = take_best_step(s, &draft);
    if (!next.scratch || !((eager && gains_surely(next, best)) ||
                           (!settled && redc_beats(s, next.microseconds, best.microseconds))))
      break;
    best = next;
  }
  return best;
}

// ---- One launch or several ----

// All rows were under way at once, so the cache holds one end of each. An elementwise part finds
// them there if it goes through the slowest index of its map before the `kept` ones.
static void order_part(redc_search *s, redc_op *part, int kept) {
  redc_values indices = redc_indices(part);
  const redc_value *swept = indices.count > kept ? indices.items[kept] : NULL;
  redc_order_indices(s->module, &s->sizes, part);
  if (swept && swept != indices.items[indices.count - 1])
    redc_make_slowest(part, redc_position(indices, swept));
}

static redc_candidate plan_parts(redc_search *s, redc_candidate draft) {
  redc_candidate c = redc_copy_draft(s, draft);
  redc_note(s, &c, "each sweep is a launch of its own, so that many blocks can share a row");
  redc_distribute_sweeps(s->module, s->pass->kernel, redc_last_nest(c));
  redc_search next = *s;
  REDC_EACH_OP (part, c.scratch->regions[0]) {
    if (part->code != REDC_OP_NEST)
      continue;
    order_part(s, part, redc_indices(redc_last_nest(draft)).count);
    redc_replace_by(s, &c, part, redc_plan_nest(&next, part));
    next.before = redc_work_before_next(s, c);
  }
  return c;
}

static redc_candidate plan_distributed(redc_search *s, redc_candidate draft) {
  redc_candidate late = plan_parts(s, draft), early = redc_copy_draft(s, draft);
  if (late.is_faulty || !redc_store_early(s->module, s->pass->kernel, redc_last_nest(early)))
    return late;
  redc_note(s, &early, "what needs no total is stored first, and read back in place of its inputs");
  early = plan_parts(s, early);
  return !early.is_faulty && early.microseconds * sure_gain < late.microseconds ? early : late;
}

// `flat` is the draft's plan as it stands.
static redc_candidate plan_launches(redc_search *s, redc_candidate draft, redc_candidate flat) {
  if (!redc_can_distribute(redc_last_nest(draft)))
    return plan_tiled(s, draft, flat);
  const redc_planned_nest *whole = &flat.nests.items[0];
  if (redc_plan_separates_sweeps(&whole->features, s->pass->device, whole->asked)) {
    redc_candidate apart = plan_distributed(s, draft);
    // A large cluster of strided teams is far slower than its estimate.
    return is_settled(s, apart) || whole->schedule.strided ? apart : redc_prefer(s, apart, flat);
  }
  redc_candidate together = plan_tiled(s, draft, flat);
  // A row that stays on the chip is read once, which no two launches can better.
  return together.is_faulty || is_settled(s, together) || whole->schedule.resident
             ? together
             : redc_prefer(s, together, plan_distributed(s, draft));
}

// ---- Online softmax ----

redc_candidate redc_plan_nest(redc_search *s, const redc_op *nest) {
  redc_candidate draft = redc_draft_of(s, nest), flat = plan_flat(s, draft);
  // If it was planned before, its schedule is for the nest as it is.
  if (nest->schedule || redc_holds_rows(nest))
    return flat;
  redc_candidate online = redc_copy_draft(s, draft);
  if (s->module->precise || !redc_rescale_online(s->module, redc_last_nest(online)))
    return plan_launches(s, draft, flat);
  redc_note(s, &online,
            "the sum of exponentials is rescaled as their maximum grows, which saves a sweep");
  // Rescaling costs a second exponential where the terms could have stayed in registers, and two
  // more each time that columns combine.
  redc_schedule kept = flat.nests.items[0].schedule;
  if (kept.resident != REDC_KEEP_VALUES && !(kept.resident && kept.layout == REDC_LAYOUT_COLUMN))
    return plan_launches(s, online, plan_flat(s, online));
  redc_candidate plain = plan_launches(s, draft, flat);
  return is_settled(s, plain)
             ? plain
             : redc_prefer(s, plain, plan_launches(s, online, plan_flat(s, online)));
}
