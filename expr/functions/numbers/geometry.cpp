// Points in the plane and on the Earth. A place is its longitude and then its latitude, in degrees.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/text/ascii.h"
#include "core/text/utf8.h"
#include "expr/cast/conversion.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

double squared(double value) { return value * value; }

struct Point {
  double x;
  double y;
};

Point point_at(const Vector& points, size_t position) {
  return {points.fields()[0].values<double>()[position], points.fields()[1].values<double>()[position]};
}

// Positive if `point` is to the left of the line from `from` to `to`, and 0 if it is on it.
double turn_to(Point from, Point to, Point point) {
  return (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
}

enum class Side : uint8_t { outside, on_edge, inside };

// Counts the edges that cross a ray from the point to the right.
Side side_of_ring(Point point, const ArrayReader& rings, size_t ring) {
  if (rings.length(ring) < 3) return Side::outside;
  bool is_inside = false;
  Point from = point_at(rings.elements(), rings.end(ring) - 1);
  for (uint32_t corner = rings.begin(ring); corner < rings.end(ring); ++corner) {
    const Point to = point_at(rings.elements(), corner);
    const double turn = turn_to(from, to, point);
    if (turn == 0 && (point.x - from.x) * (point.x - to.x) <= 0 && (point.y - from.y) * (point.y - to.y) <= 0) {
      return Side::on_edge;
    }
    if ((from.y > point.y) != (to.y > point.y) && (to.y > from.y ? turn > 0 : turn < 0)) is_inside = !is_inside;
    from = to;
  }
  return is_inside ? Side::inside : Side::outside;
}

// The first ring of a polygon is its outline, and the others are holes.
bool is_in_polygon(Point point, const ArrayReader& polygons, size_t polygon) {
  const ArrayReader rings(polygons.elements());
  const uint32_t outline = polygons.begin(polygon);
  if (polygons.length(polygon) == 0 || side_of_ring(point, rings, outline) == Side::outside) return false;
  for (uint32_t hole = outline + 1; hole < polygons.end(polygon); ++hole) {
    if (side_of_ring(point, rings, hole) != Side::outside) return false;
  }
  return true;
}

Vector test_polygons(const Batch& batch) {
  const ArrayReader areas(batch[1]);
  const ArrayReader polygons(areas.elements());
  Vector result = Vector::allocate(batch.result_type, batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    const Point point = point_at(batch[0].base(), batch[0].base_row(row));
    uint32_t polygon = areas.begin(row);
    while (polygon < areas.end(row) && !is_in_polygon(point, polygons, polygon)) ++polygon;
    result.mutable_values<bool>()[row] = polygon < areas.end(row);
  }
  return result;
}

// Such a ring has no clear inside. It is usually a sign of corners in the wrong order.
void require_no_crossing(const ArrayReader& rings, size_t ring) {
  constexpr size_t kMostCheckedCorners = 10'000;  // Every pair of edges is tried.
  if (rings.length(ring) > kMostCheckedCorners) return;
  std::vector<Point> corners;
  for (uint32_t i = rings.begin(ring); i < rings.end(ring); ++i) corners.push_back(point_at(rings.elements(), i));
  if (!corners.empty()) corners.push_back(corners[0]);
  const auto separates = [&](size_t edge, size_t other) {
    const auto turn = [&](size_t corner) { return turn_to(corners[edge - 1], corners[edge], corners[corner]); };
    return turn(other - 1) * turn(other) < 0;
  };
  for (size_t edge = 1; edge < corners.size(); ++edge) {
    for (size_t other = edge + 2; other < corners.size(); ++other) {
      if (!separates(edge, other) || !separates(other, edge)) continue;
      throw Error(ErrorCode::BAD_ARGUMENTS,
                  "The polygon is not valid: its edges {} and {} cross. Check the order of its corners.", edge, other);
    }
  }
}

size_t array_depth(const Type& type) { return type.id() == TypeId::array ? 1 + array_depth(type.element()) : 0; }

// After the point come the rings of one polygon, or polygons, or one array of polygons.
BoundFunction bind_point_in_polygon(CallSite& call) {
  constexpr size_t kAreaDepth = 3;
  call.require_count(2, CallSite::kAnyCount);
  call.require(0, call.type(0).id() == TypeId::tuple && call.type(0).fields().size() == 2, "a tuple of two numbers");
  const size_t depth = array_depth(call.type(1));
  call.require(1, depth > 0 && depth + (call.size() > 2) <= kAreaDepth, "an array of points, or of such arrays");

  const Type point = Type::tuple({TypeId::float64, TypeId::float64});
  Type part = point;
  for (size_t level = 0; level < depth; ++level) part = Type::array(part);
  Expressions parts;
  for (size_t index = 1; index < call.size(); ++index) parts.push_back(make_cast(call.expression(index), part));
  for (size_t level = depth; level < kAreaDepth; ++level) parts = {call.call("array", parts)};
  if (parts[0]->is_constant()) {
    const Vector& rings = parts[0]->constant().elements().elements();
    for (size_t ring = 0; ring < rings.size(); ++ring) require_no_crossing(ArrayReader(rings), ring);
  }
  call.convert(0, point);
  call.replace(1, parts[0]);
  return {.result_type = TypeId::uint8, .kernel = test_polygons, .is_costly = true};
}

Vector test_ellipses(const Batch& batch) {
  Vector result = Vector::wrap(batch.result_type, Buffer::zeroed(batch.rows), batch.rows);
  for (size_t first = 2; first < batch.size(); first += 4) {
    for (size_t row = 0; row < batch.rows; ++row) {
      const auto at = [&](size_t argument) { return RowReader<double>(batch[argument])[row]; };
      const double reach =
          squared((at(0) - at(first)) / at(first + 2)) + squared((at(1) - at(first + 1)) / at(first + 3));
      result.mutable_values<bool>()[row] |= reach <= 1;
    }
  }
  return result;
}

BoundFunction bind_point_in_ellipses(CallSite& call) {
  if (call.size() < 6 || call.size() % 4 != 2) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                "Function pointInEllipses takes x and y, and then the centre and the two radii of each ellipse.");
  }
  for (size_t index = 0; index < call.size(); ++index) accept_argument(call, index, TypeId::float64);
  return {.result_type = TypeId::uint8, .kernel = test_ellipses};
}

// Between two places whose coordinates are in radians.
double central_angle(Point from, Point to) {
  const double haversine = squared(std::sin((to.y - from.y) / 2)) +
                           std::cos(from.y) * std::cos(to.y) * squared(std::sin((to.x - from.x) / 2));
  return 2 * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

double degrees_on_sphere(Point from, Point to) { return central_angle(from, to) / kRadiansPerDegree; }

double metres_on_sphere(Point from, Point to) {
  constexpr double kRadiusOfEqualArea = 6371007.180918475;
  return central_angle(from, to) * kRadiusOfEqualArea;
}

// Lambert's formula on WGS 84, which errs by about 10 m in thousands of kilometres.
double metres_on_ellipsoid(Point from, Point to) {
  constexpr double kEquatorialRadius = 6378137;
  constexpr double kFlattening = 1 / 298.257223563;
  for (Point* place : {&from, &to}) place->y = std::atan((1 - kFlattening) * std::tan(place->y));
  const double angle = central_angle(from, to);
  if (angle == 0) return 0;
  const double middle = (from.y + to.y) / 2;
  const double half = (to.y - from.y) / 2;
  const double far = std::min(squared(std::sin(middle) * std::cos(half) / std::cos(angle / 2)), 1.0);
  const double near = squared(std::cos(middle) * std::sin(half) / std::sin(angle / 2));
  const double correction = (angle - std::sin(angle)) * far + (angle + std::sin(angle)) * near;
  return kEquatorialRadius * (angle - kFlattening / 2 * correction);
}

Bind between_places(double (*measure)(Point, Point)) {
  const auto row = [measure](double from_x, double from_y, double to_x, double to_y) {
    return measure({from_x * kRadiansPerDegree, from_y * kRadiansPerDegree},
                   {to_x * kRadiansPerDegree, to_y * kRadiansPerDegree});
  };
  const auto kernel = [row](const Batch& batch) {
    const Type exact = TypeId::float64;
    return wrap_numbers(map_rows({batch.arguments, batch.rows, exact}, row), batch.result_type);
  };
  return [kernel](CallSite& call) -> BoundFunction {
    call.require_count(4);
    bool is_wide = false;
    for (size_t index = 0; index < call.size(); ++index) {
      is_wide |= call.type(index) == TypeId::float64;
      accept_argument(call, index, TypeId::float64);
    }
    return {.result_type = is_wide ? TypeId::float64 : TypeId::float32, .kernel = kernel, .is_costly = true};
  };
}

// Each bit of a geohash halves a cell, by longitude and by latitude in turn.
class GeohashCell {
 public:
  static constexpr std::string_view kDigits = "0123456789bcdefghjkmnpqrstuvwxyz";
  static constexpr int kDigitBits = 5;
  static constexpr size_t kMaxDigits = 12;

  Point centre() const { return {centre_[0], centre_[1]}; }
  bool is_in_upper_half(Point place) const { return (axis_ == 0 ? place.x : place.y) >= centre_[axis_]; }

  void halve(bool keeps_upper) {
    radius_[axis_] /= 2;
    centre_[axis_] += keeps_upper ? radius_[axis_] : -radius_[axis_];
    axis_ ^= 1;
  }

 private:
  std::array<double, 2> centre_ = {0, 0};
  std::array<double, 2> radius_ = {180, 90};
  size_t axis_ = 0;
};

void encode_geohash(std::string& out, double longitude, double latitude, uint64_t digits) noexcept {
  if (digits == 0 || digits > GeohashCell::kMaxDigits) digits = GeohashCell::kMaxDigits;
  for (GeohashCell cell; out.size() < digits;) {
    size_t digit = 0;
    for (int bit = 0; bit < GeohashCell::kDigitBits; ++bit) {
      const bool is_upper = cell.is_in_upper_half({longitude, latitude});
      digit = 2 * digit + is_upper;
      cell.halve(is_upper);
    }
    out += GeohashCell::kDigits[digit];
  }
}

BoundFunction bind_geohash_encode(CallSite& call) {
  call.require_count(2, 3);
  if (call.size() == 2) call.append(make_literal(0));
  return row_function<encode_geohash>()(call);
}

Point decode_geohash(std::string_view text) {
  GeohashCell cell;
  for (const char letter : text.substr(0, GeohashCell::kMaxDigits)) {
    const size_t digit = GeohashCell::kDigits.find(ascii::lower(letter));
    if (digit == std::string_view::npos) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "{} is not a geohash, whose digits are {}", quote_excerpt(text),
                  GeohashCell::kDigits);
    }
    for (int bit = GeohashCell::kDigitBits - 1; bit >= 0; --bit) cell.halve(digit >> bit & 1);
  }
  return cell.centre();
}

BoundFunction bind_geohash_decode(CallSite& call) {
  call.require_count(1);
  call.require_string(0);
  const auto kernel = [](const Batch& batch) {
    VectorBuilder places(batch.result_type, batch.rows);
    for (const StringRef& text : batch[0].values<StringRef>()) {
      const Point place = decode_geohash(text.view());
      places.field(0).append(place.x);
      places.field(1).append(place.y);
      places.end_row();
    }
    return places.finish();
  };
  return {.result_type = Type::tuple({TypeId::float64, TypeId::float64}, {"longitude", "latitude"}),
          .kernel = kernel,
          .can_throw = true};
}

}  // namespace

void register_geometry(FunctionRegistry& registry) {
  registry.add({.name = "pointInPolygon",
                .summary = "1 if a point is inside a polygon or on its edge. Further rings are holes.",
                .example = {"pointInPolygon((1, 1), [(0, 0), (4, 0), (0, 4)])", "1"},
                .bind = bind_point_in_polygon});
  registry.add({.name = "pointInEllipses",
                .summary = "1 if x and y are in any of the ellipses, each given by its centre and two radii.",
                .example = {"pointInEllipses(1., 1., 0., 0., 2., 3.)", "1"},
                .bind = bind_point_in_ellipses});
  registry.add({.name = "greatCircleAngle",
                .summary = "The angle between two places, in degrees.",
                .example = {"round(greatCircleAngle(0, 0, 30, 0))", "30"},
                .bind = between_places(degrees_on_sphere)});
  registry.add({.name = "greatCircleDistance",
                .summary = "The metres between two places on a round Earth.",
                .example = {"round(greatCircleDistance(0, 0, 1, 0))", "111195"},
                .bind = between_places(metres_on_sphere)});
  registry.add({.name = "geoDistance",
                .summary = "The metres between two places on the WGS 84 ellipsoid.",
                .example = {"round(geoDistance(0, 0, 1, 0))", "111319"},
                .bind = between_places(metres_on_ellipsoid)});
  registry.add({.name = "geohashEncode",
                .summary = "The geohash of a place, with up to 12 digits.",
                .example = {"geohashEncode(10.75, 59.91, 4)", "u4xs"},
                .bind = bind_geohash_encode});
  registry.add({.name = "geohashDecode",
                .summary = "The place at the centre of a geohash's cell.",
                .example = {"geohashDecode('u')", "(22.5,67.5)"},
                .bind = bind_geohash_decode});
}

}  // namespace varve
