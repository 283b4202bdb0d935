// Lowers team.scan, level by level. See lower_teams.c.
#include "ir/nests.h"
#include "passes/team/team.h"

enum { MAX_STRAIGHT_PARTIALS = 8 };

// What comes before a place, and the whole.
typedef struct {
  redc_values before, total;
} scanned;

static redc_values from_lower_lane(const redc_team *team, redc_values fields, int distance) {
  return redc_shuffle_all(team->b, REDC_OP_SHUFFLE_UP, fields,
                          redc_number(team->b, REDC_I32, distance * team->stride), team->warp);
}

static redc_values scan_lanes(const redc_team *team, redc_values fields, bool reverse) {
  redc_builder *b = team->b;
  for (int distance = 1; distance < team->lanes; distance *= 2) {
    redc_values longer = redc_combine_next(
        b, team->reducers, from_lower_lane(team, fields, distance), fields, reverse);
    fields =
        redc_select_all(b, redc_binary_by(b, REDC_OP_LT, team->lane, distance), fields, longer);
  }
  return fields;
}

static redc_values from_last_lane(const redc_team *team, redc_values fields) {
  redc_builder *b = team->b;
  redc_value *in_warp =
      redc_cast(b, REDC_I32, redc_binary_by(b, REDC_OP_MOD, team->thread, REDC_WARP_SIZE));
  redc_value *last =
      redc_binary_by(b, REDC_OP_OR, in_warp, (int64_t)(team->lanes - 1) * team->stride);
  if (team->warp.last)
    last = redc_binary(b, REDC_OP_MIN, last, team->warp.last);
  return redc_shuffle_all(b, REDC_OP_SHUFFLE_FROM, fields, last, team->warp);
}

static scanned take_partial(const redc_team *team, const redc_partials *partials,
                            redc_value *position, redc_value *own, scanned so_far, bool reverse) {
  redc_builder *b = team->b;
  redc_values next = redc_load_partial(team, partials, position, redc_truth(b, true));
  redc_values before =
      redc_select_all(b, redc_binary(b, REDC_OP_EQ, position, own), so_far.total, so_far.before);
  return (scanned){before, redc_combine_next(b, team->reducers, so_far.total, next, reverse)};
}

// Each lane goes through a share of them, and the lanes combine what they have.
static scanned scan_shares(const redc_team *team, const redc_partials *partials, redc_value *own,
                           int share, bool reverse) {
  redc_builder *b = team->b;
  redc_value *first = redc_binary_by(b, REDC_OP_MUL, team->lane, share);
  scanned s = {team->identity, team->identity};
  for (int i = 0; i < share; i++) {
    redc_value *position = redc_binary_by(b, REDC_OP_ADD, first, i);
    redc_values next = redc_load_partial(team, partials, position,
                                         redc_binary_by(b, REDC_OP_LT, position, partials->count));
    s.total = i ? redc_combine_next(b, team->reducers, s.total, next, reverse) : next;
    s.before = redc_select_all(b, redc_binary(b, REDC_OP_LT, position, own), s.total, s.before);
  }
  s.before = from_last_lane(team, scan_lanes(team, s.before, reverse));
  s.total = from_last_lane(team, scan_lanes(team, s.total, reverse));
  return s;
}

// Or every thread goes through them all, and notes what it has when it reaches its own.
static scanned scan_partials(const redc_team *team, const redc_partials *partials, redc_value *own,
                             bool reverse) {
  redc_builder *b = team->b;
  int fields = team->identity.count, share = (int)redc_ceil_div(partials->count, team->lanes);
  if (partials->count > MAX_STRAIGHT_PARTIALS && share <= MAX_STRAIGHT_PARTIALS &&
      !redc_may_end_short(team->launch))
    return scan_shares(team, partials, own, share, reverse);
  scanned s = {team->identity,
               redc_load_partial(team, partials, redc_index(b, 0), redc_truth(b, true))};
  if (partials->count <= MAX_STRAIGHT_PARTIALS) {
    for (int i = 1; i < partials->count; i++)
      s = take_partial(team, partials, redc_index(b, i), own, s, reverse);
    return s;
  }
  redc_values loop = redc_indices(redc_open_for(b, redc_index(b, 1), redc_index(b, partials->count),
                                                1, redc_joined(b->module, s.before, s.total)));
  s = take_partial(team, partials, loop.items[0], own,
                   (scanned){redc_slice(loop, 1, fields), redc_slice(loop, 1 + fields, fields)},
                   reverse);
  redc_values results = redc_yield(b, redc_joined(b->module, s.before, s.total));
  return (scanned){redc_slice(results, 0, fields), redc_slice(results, fields, fields)};
}

// ---- One group ----

static redc_values before_own(const redc_team *team, redc_values fields, redc_values inclusive) {
  if (team->lanes == 1)
    return team->identity;
  // A sum of integers can be undone exactly, which saves a shuffle.
  if (fields.count == 1 && team->reducers.items[0]->kind == REDC_REDUCER_SUM &&
      !redc_is_float(fields.items[0]->type.element))
    return redc_copy_values(
        team->b->module,
        REDC_VALUES(redc_binary(team->b, REDC_OP_SUB, inclusive.items[0], fields.items[0])));
  redc_values lower = from_lower_lane(team, inclusive, 1);
  return redc_select_all(team->b, redc_binary_by(team->b, REDC_OP_EQ, team->lane, 0),
                         team->identity, lower);
}

static redc_values whole_group(const void *context, redc_warp warp, redc_values inclusive) {
  redc_team team = *(const redc_team *)context;
  team.warp = warp;
  return team.lanes > 1 ? from_last_lane(&team, inclusive) : inclusive;
}

redc_values redc_scan_lower_lanes(const redc_team *team, redc_values fields, bool reverse) {
  return before_own(team, fields, scan_lanes(team, fields, reverse));
}

// ---- The block, and beyond ----

static redc_value *ends_group(const redc_team *team) {
  redc_builder *b = team->b;
  redc_value *is_last_lane = redc_binary_by(b, REDC_OP_EQ, team->lane, team->lanes - 1);
  if (!redc_may_end_short(team->launch))
    return is_last_lane;
  redc_value *last = redc_binary_by(b, REDC_OP_SUB, redc_block_size(b, team->launch), 1);
  return redc_binary(b, REDC_OP_OR, is_last_lane, redc_binary(b, REDC_OP_EQ, team->thread, last));
}

// A whole warp's sum of zeros and ones.
static bool counts_lanes(const redc_team *team, const redc_op *op) {
  if (team->threads != REDC_WARP_SIZE || team->lanes != REDC_WARP_SIZE ||
      redc_may_end_short(team->launch) || team->identity.count > 1 ||
      team->reducers.items[0]->kind != REDC_REDUCER_SUM)
    return false;
  redc_facts facts = redc_facts_at(team->b->module, team->launch);
  redc_range terms = redc_range_of(&facts, redc_operand(op, 0));
  return terms.low >= 0 && terms.high <= 1;
}

static redc_values count_bits(redc_builder *b, redc_value *mask, redc_element element) {
  redc_values count = {0};
  REDC_PUSH(b->module->arena, count, redc_cast(b, element, redc_unary(b, REDC_OP_POPCOUNT, mask)));
  return count;
}

static scanned scan_by_ballot(const redc_team *team, const redc_op *op) {
  redc_builder *b = team->b;
  redc_value *term = redc_operand(op, 0);
  redc_value *ones =
      redc_build(b, REDC_OP_VOTE_BALLOT, redc_scalar(REDC_U32),
                 REDC_VALUES(redc_binary_by(b, REDC_OP_NE, term, 0), team->warp.members));
  redc_value *end =
      redc_binary(b, REDC_OP_SHL, redc_number(b, REDC_U32, 1 + op->attributes[REDC_ATTR_INCLUSIVE]),
                  redc_cast(b, REDC_U32, team->lane));
  redc_value *earlier = redc_binary(b, REDC_OP_AND, ones, redc_binary_by(b, REDC_OP_SUB, end, 1));
  redc_values before = count_bits(b, earlier, term->type.element);
  return (scanned){before, count_bits(b, ones, term->type.element)};
}

static scanned scan_in_block(const redc_team *team, const redc_op *op, bool reverse) {
  redc_builder *b = team->b;
  if (counts_lanes(team, op))
    return scan_by_ballot(team, op);
  if (redc_is_raked(team, op)) {
    scanned raked;
    raked.before = redc_rake(team, op, &raked.total);
    return raked;
  }
  redc_team group = *team;
  group.warp = redc_own_warp(b, team->launch);
  redc_values fields = redc_slice(op->operands, 0, team->identity.count);
  redc_values inclusive = scan_lanes(&group, fields, reverse);
  redc_values in_group =
      op->attributes[REDC_ATTR_INCLUSIVE] ? inclusive : before_own(&group, fields, inclusive);
  if (team->warps == 1)
    return (scanned){in_group, redc_in_each_warp(b, team->launch, whole_group, team, inclusive)};

  redc_partials partials = redc_publish_groups(team, ends_group(team), inclusive);
  scanned s = scan_partials(
      team, &partials, redc_binary_by(b, REDC_OP_FLOORDIV, team->member, team->lanes), reverse);
  redc_barrier(b);
  return (scanned){redc_combine_next(b, team->reducers, s.before, in_group, reverse), s.total};
}

redc_values redc_lower_team_scan(void *cleared, redc_builder *b, redc_op *op) {
  redc_team team = redc_team_of(b, op);
  bool reverse = op->attributes[REDC_ATTR_REVERSE];
  int cluster = op->attributes[REDC_ATTR_CLUSTER];
  scanned s = scan_in_block(&team, op, reverse);
  if (op->attributes[REDC_ATTR_BLOCKS] > 1) {
    redc_values earlier = redc_look_back(&team, op, s.total, cleared);
    s.before = redc_combine_next(b, team.reducers, earlier, s.before, reverse);
    s.total = redc_combine_next(b, team.reducers, earlier, s.total, reverse);
  } else if (cluster > 1) {
    redc_partials partials = redc_publish_blocks(&team, cluster, true, s.total);
    redc_value *block = redc_block_number(b);
    scanned blocks =
        scan_partials(&team, &partials, redc_binary_by(b, REDC_OP_MOD, block, cluster), reverse);
    s = (scanned){redc_combine_next(b, team.reducers, blocks.before, s.before, reverse),
                  blocks.total};
  }
  return redc_joined(b->module, s.before, s.total);
}
