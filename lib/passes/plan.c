// plan: attaches a complete schedule to each nest. Keys that a nest already has are kept, and the
// pass's options, as in `plan<threads=64>`, go over them.
#include "passes/nests.h"
#include "passes/passes.h"
#include "passes/schedule_attributes.h"
#include "passes/summary.h"

static void plan_nest(redc_pass *pass, redc_op *nest) {
  redc_override_attributes(nest, pass->options);
  redc_summary summary = redc_summarize(pass->module, nest);
  redc_schedule schedule = redc_schedule_from(nest->attributes);
  const redc_problem *problem = &summary.problem;
  redc_explain(pass, nest, "planned for %s%lld rows of %s%lld",
               problem->rows_bounded ? "" : "about ", (long long)problem->rows,
               problem->length_bounded ? "" : "about ", (long long)problem->length);
  // Whoever chose the vector cannot know which temporaries are stored, or as what.
  if (summary.lead && redc_defined_by(redc_operand(summary.lead, 0), REDC_OP_TEMPORARY))
    schedule.vector = (int)redc_min(schedule.vector, redc_widest_vector(problem));
  redc_plan(problem, pass->target, &schedule, pass->output.explanation);
  if (redc_check_schedule(pass, nest, problem, &schedule))
    redc_set_schedule(nest, &schedule);
}

static bool reads(const redc_op *op, const redc_value *buffer) {
  if (op->regions[0]) {
    REDC_WALK (inner, op->regions[0])
      if (redc_reads_memory(inner) && redc_operand(inner, 0) == buffer)
        return true;
  }
  return redc_reads_memory(op) && redc_operand(op, 0) == buffer;
}

static int passes_over(const redc_op *nest, const redc_value *input) {
  int sweeps = 0;
  REDC_EACH_SWEEP (sweep, nest)
    sweeps += reads(sweep, input);
  return sweeps && !nest->attributes[REDC_ATTR_RESIDENT] ? sweeps : reads(nest, input);
}

static bool shares_loads(const redc_op *nest, const redc_value *input) {
  return nest->previous && nest->previous->attributes[REDC_ATTR_RIDER] &&
         reads(nest->previous, input);
}

static void explain_reads(const redc_pass *pass, const redc_op *variant) {
  // The sweeps of chunked rows each read a part, so counting them would mislead.
  if (redc_count_ops(variant, REDC_OP_BIN))
    return;
  REDC_EACH_OP (input, pass->kernel->body) {
    if (input->code != REDC_OP_INPUT)
      continue;
    int count = 0;
    REDC_EACH_OP (nest, variant->regions[0])
      count += nest->code == REDC_OP_NEST && !shares_loads(nest, redc_result(input))
                   ? passes_over(nest, redc_result(input))
                   : 0;
    redc_explain(pass, variant, "input %s is read %s", input->name,
                 count == 1   ? "once"
                 : count == 2 ? "twice"
                              : redc_format(pass->module->arena, "%d times", count));
  }
}

void redc_attach_plan(redc_pass *pass, redc_op *variant) {
  REDC_EACH_OP (nest, variant->regions[0]) {
    if (nest->code == REDC_OP_NEST && !redc_is_coalesced(nest))
      redc_explain(pass, nest, "not planned: run coalesce first");
    else if (nest->code == REDC_OP_NEST && !redc_bin_of(nest))
      plan_nest(pass, nest);
  }
  if (pass->output.explanation)
    explain_reads(pass, variant);
}
