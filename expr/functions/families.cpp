#include "expr/functions/families.h"

#include "expr/functions/arrays/bitmaps.h"

namespace varve {

void register_all_functions(FunctionRegistry& registry) {
  registry.begin_family("Comparison and logic");
  register_comparisons(registry);
  register_logic(registry);
  register_membership(registry);

  registry.begin_family("Conditions and NULL");
  register_conditionals(registry);
  register_nulls(registry);

  registry.begin_family("Conversion");
  register_conversions(registry);
  register_reinterpretations(registry);

  registry.begin_family("Arithmetic");
  register_arithmetic(registry);
  register_division(registry);

  registry.begin_family("Rounding");
  register_rounding(registry);

  registry.begin_family("Mathematics");
  register_math(registry);

  registry.begin_family("Bits");
  register_bits(registry);

  registry.begin_family("Geometry");
  register_geometry(registry);
  register_space_curves(registry);

  registry.begin_family("Random values");
  register_random(registry);

  registry.begin_family("Hashes");
  register_hashes(registry);

  registry.begin_family("Arrays");
  register_array_making(registry);
  register_array_positions(registry);
  register_array_search(registry);
  register_array_reducing(registry);
  register_array_aggregation(registry);
  register_distances(registry);

  registry.begin_family("Lambdas over arrays");
  register_higher_order(registry);

  registry.begin_family("Bitmaps");
  register_bitmaps(registry);

  registry.begin_family("Maps");
  register_maps(registry);
  register_map_arithmetic(registry);

  registry.begin_family("Tuples");
  register_tuples(registry);

  registry.begin_family("The server and the statement");
  register_server_functions(registry);

  registry.begin_family("Dates and times");
  register_date_parts(registry);
  register_date_rounding(registry);
  register_date_arithmetic(registry);
  register_date_making(registry);
  register_date_formatting(registry);
  register_date_parsing(registry);

  registry.begin_family("Strings");
  register_string_basics(registry);
  register_string_slices(registry);
  register_string_splitting(registry);
  register_readable_numbers(registry);
  register_encodings(registry);
  register_markup(registry);
  register_string_distances(registry);

  registry.begin_family("Searching in strings");
  register_like(registry);
  register_regex_functions(registry);
  register_string_search(registry);

  registry.begin_family("URLs");
  register_urls(registry);

  registry.begin_family("JSON");
  register_json_functions(registry);
  register_simple_json(registry);

  registry.begin_family("IP addresses and UUIDs");
  register_addresses(registry);
}

}  // namespace varve
