#include <cctz/time_zone.h>

#include <bit>
#include <catch2/catch.hpp>
#include <cmath>
#include <random>

#include "core/text/parse.h"
#include "core/text/write.h"
#include "core/time/time_zone.h"

namespace varve {
namespace {

// What the text reads as, written again; or why it does not.
std::string reread(const Type& type, std::string_view text, TextRules rules = {}) {
  VectorBuilder builder(type);
  switch (TextParser(type, rules).parse(text, builder)) {
    case ParseStatus::ok: return to_text(type, builder.finish().value(0));
    case ParseStatus::malformed: return "malformed";
    case ParseStatus::out_of_range: return "out of range";
    default: return "ambiguous";
  }
}

void check_all(const Type& type, const std::vector<std::pair<std::string, std::string>>& cases, TextRules rules = {}) {
  for (const auto& [text, expected] : cases) {
    INFO(type.name() << " from " << text);
    CHECK(reread(type, text, rules) == expected);
  }
}

TEST_CASE("the calendar agrees with cctz on every day from year 0 to 9999") {
  cctz::civil_day expected(0, 1, 1);
  for (int32_t day = day_of_seconds(kFirstSecond); day <= day_of_seconds(kLastSecond); ++day, ++expected) {
    const CivilDate date = civil_date(day);
    const bool agrees = cctz::civil_day(date.year, date.month, date.day) == expected && day_of(date) == day &&
                        weekday(day) == static_cast<uint32_t>(cctz::get_weekday(expected)) + 1;
    if (!agrees) FAIL("day " << day);
  }
  CHECK(expected.year() == 10000);
}

TEST_CASE("a zone's table agrees with cctz") {
  std::mt19937_64 random(1);
  for (const char* name : {"UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca"}) {
    cctz::time_zone expected;
    REQUIRE(cctz::load_time_zone(name, &expected));
    const TimeZone& zone = TimeZone::get(name);
    for (int i = 0; i < 50'000; ++i) {
      const int64_t instant = kFirstDay * kSecondsPerDay + random() % ((kLastDay - kFirstDay) * kSecondsPerDay);
      const int64_t local = instant + expected.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(instant))).offset;
      const int64_t back = zone.to_instant(local);
      if (zone.to_local(instant) != local || zone.to_local(back) != local || back > instant)
        FAIL(name << " at " << instant);
    }
  }
}

TEST_CASE("a day starts after the gap where the clocks skipped midnight") {
  const TimeZone& zone = TimeZone::get("America/Sao_Paulo");
  const int32_t day = day_of({2017, 10, 15});
  CHECK(zone.to_local(zone.start_of_day(day)) == day * kSecondsPerDay + 3600);
  CHECK(zone.days_only_advance());
  CHECK_FALSE(TimeZone::get("America/St_Johns").days_only_advance());
}

TEST_CASE("a zone's name is never a path") {
  for (const char* name :
       {"", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC", "Europe/../UTC", "file:UTC", "Europe", "Mars/Base"}) {
    CHECK_THROWS_WITH(TimeZone::get(name), Catch::Contains("no time zone"));
  }
}

TEST_CASE("integers are read to their type's ends and no further") {
  check_all(TypeId::uint8, {{"255", "255"},
                            {"256", "out of range"},
                            {"-1", "out of range"},
                            {"-0", "0"},
                            {" +7 ", "7"},
                            {"1.0", "1"},
                            {"1.2e2", "120"},
                            {"1.5", "malformed"},
                            {"1.000", "ambiguous"},
                            {"", "malformed"},
                            {"1 2", "malformed"},
                            {"1e999999", "out of range"}});
  check_all(TypeId::int64, {{"-9223372036854775808", "-9223372036854775808"},
                            {"9223372036854775808", "out of range"},
                            {"12345678:", "malformed"},
                            {"1234567/9", "malformed"}});
  check_all(TypeId::uint64,
            {{"18446744073709551615", "18446744073709551615"}, {"18446744073709551616", "out of range"}});
  check_all(TypeId::uint128, {{"340282366920938463463374607431768211456", "out of range"}});
  check_all(TypeId::uint8, {{"300", "44"}, {" 1", "malformed"}, {"1.0", "malformed"}}, TextRules::for_cast());
}

TEST_CASE("floats and decimals") {
  check_all(TypeId::float64, {{"1e20", "100000000000000000000"},
                              {"1e21", "1e21"},
                              {"1e-6", "0.000001"},
                              {"1.5e-7", "1.5e-7"},
                              {"-0", "-0"},
                              {"12.5", "12.5"},
                              {"-Infinity", "-inf"},
                              {"NaN", "nan"},
                              {"1,5", "malformed"},
                              {"1e400", "out of range"}});
  check_all(TypeId::float32, {{"0.1", "0.1"}, {"1e40", "out of range"}});
  check_all(Type::decimal(5, 2), {{"999.999", "999.99"},
                                  {"1000", "out of range"},
                                  {"-.05", "-0.05"},
                                  {"1.25e1", "12.5"},
                                  {"100", "100"},
                                  {"0", "0"}});
  std::mt19937_64 random(2);
  for (int i = 0; i < 20'000; ++i) {
    const double value =
        std::ldexp(static_cast<double>(random() >> (random() % 64)), static_cast<int>(random() % 160) - 110);
    if (parse_value(TypeId::float64, to_text(TypeId::float64, value)).as<double>() != value) FAIL(value);
  }
}

TEST_CASE("dates are read in any spelling that leaves no doubt") {
  for (const char* text : {"2020-08-19", "2020/8/19", "20200819", "19.08.2020", "8/19/2020", "19 Aug 2020",
                           "August 19th, 2020", "2020-08-19 00:00:00"}) {
    check_all(TypeId::date, {{text, "2020-08-19"}});
  }
  check_all(TypeId::date, {{"01/02/2024", "ambiguous"},
                           {"2020-02-30", "out of range"},
                           {"2149-06-07", "out of range"},
                           {"1969-12-31", "out of range"},
                           {"19/08/20", "malformed"},
                           {"44062", "malformed"},
                           {"2020-08", "malformed"},
                           {"2020-08-19 10:00:00", "malformed"},
                           {"0000-00-00", "1970-01-01"}});
  check_all(TypeId::date, {{"01/02/2024", "2024-02-01"}, {"01/13/2024", "out of range"}},
            {.date_order = DateOrder::day_first});
  check_all(TypeId::date, {{"2020-02-30", "2020-03-01"}, {"2200-01-01", "2149-06-06"}}, TextRules::for_cast());
}

TEST_CASE("times") {
  for (const char* text :
       {"2020-08-07 15:04:05", "2020-08-07T15:04:05.9Z", "2020-08-07T17:04:05+02:00", "1596812645", "1596812645000",
        "20200807T150405", "Fri, 07 Aug 2020 10:04:05 -0500", "7/Aug/2020:15:04:05 +0000", "Aug 7, 2020 3:04:05 PM"}) {
    check_all(Type::datetime("UTC"), {{text, "2020-08-07 15:04:05"}});
  }
  check_all(Type::datetime("UTC"), {{"2020-08-07 24:00:00", "out of range"},
                                    {"2106-02-08 00:00:00", "out of range"},
                                    {"2020-08-07 15:04:05 CET", "malformed"}});
  check_all(Type::datetime64(3, "Asia/Tokyo"),
            {{"-0.5", "1970-01-01 08:59:59.500"}, {"1950-01-01 00:00:00.12345", "1950-01-01 00:00:00.123"}});
  check_all(Type::datetime64(9, "UTC"), {{"2263-01-01", "out of range"}});
}

TEST_CASE("nested values") {
  const Type entry = Type::tuple({Type(TypeId::string).nullable(), TypeId::date});
  check_all(Type::array(entry),
            {{R"([ ('it''s\t', '2020-01-02'), (NULL, 1), ])", R"([('it\'s\t','2020-01-02'),(NULL,'1970-01-02')])"},
             {"[('a')]", "malformed"},
             {"[('a', 1)", "malformed"},
             {"[('a', 70000)]", "out of range"}});
  check_all(Type::map(TypeId::string, TypeId::uint8), {{"{'a': 1}", "{'a':1}"}, {"{'a' 1}", "malformed"}});
  check_all(Type::array(TypeId::uint8), {{std::string(100'000, '['), "malformed"}});
}

}  // namespace
}  // namespace varve
