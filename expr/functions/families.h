// expr/functions/families.h: the families of scalar functions, one source file each.
//
// A new family is declared here and listed in families.cpp.
#pragma once

#include "expr/registry.h"

namespace varve {

void register_all_functions(FunctionRegistry& registry);

void register_comparisons(FunctionRegistry& registry);
void register_logic(FunctionRegistry& registry);
void register_membership(FunctionRegistry& registry);
void register_conditionals(FunctionRegistry& registry);
void register_nulls(FunctionRegistry& registry);
void register_conversions(FunctionRegistry& registry);
void register_reinterpretations(FunctionRegistry& registry);
void register_arithmetic(FunctionRegistry& registry);
void register_division(FunctionRegistry& registry);
void register_rounding(FunctionRegistry& registry);
void register_math(FunctionRegistry& registry);
void register_bits(FunctionRegistry& registry);
void register_random(FunctionRegistry& registry);
void register_hashes(FunctionRegistry& registry);
void register_array_making(FunctionRegistry& registry);
void register_array_positions(FunctionRegistry& registry);
void register_array_search(FunctionRegistry& registry);
void register_higher_order(FunctionRegistry& registry);
void register_array_reducing(FunctionRegistry& registry);
void register_array_aggregation(FunctionRegistry& registry);
void register_distances(FunctionRegistry& registry);
void register_maps(FunctionRegistry& registry);
void register_tuples(FunctionRegistry& registry);
void register_server_functions(FunctionRegistry& registry);
void register_date_parts(FunctionRegistry& registry);
void register_date_rounding(FunctionRegistry& registry);
void register_date_arithmetic(FunctionRegistry& registry);
void register_date_making(FunctionRegistry& registry);
void register_date_formatting(FunctionRegistry& registry);
void register_date_parsing(FunctionRegistry& registry);
void register_string_basics(FunctionRegistry& registry);
void register_like(FunctionRegistry& registry);
void register_regex_functions(FunctionRegistry& registry);
void register_string_slices(FunctionRegistry& registry);
void register_string_splitting(FunctionRegistry& registry);
void register_readable_numbers(FunctionRegistry& registry);
void register_encodings(FunctionRegistry& registry);
void register_string_search(FunctionRegistry& registry);
void register_urls(FunctionRegistry& registry);
void register_json_functions(FunctionRegistry& registry);
void register_simple_json(FunctionRegistry& registry);
void register_addresses(FunctionRegistry& registry);
void register_string_distances(FunctionRegistry& registry);
void register_markup(FunctionRegistry& registry);
void register_map_arithmetic(FunctionRegistry& registry);
void register_geometry(FunctionRegistry& registry);
void register_space_curves(FunctionRegistry& registry);

}  // namespace varve
