// Hash functions, with the same values as ClickHouse's for every type of argument.
#include <farmhash.h>
#include <openssl/evp.h>
#include <xxhash.h>

#include <array>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include "core/io/bytes.h"
#include "expr/cast/conversion.h"
#include "expr/functions/families.h"
#include "expr/functions/hashes/algorithms.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

constexpr uint64_t kHashOfNothing = 0xe28dbde7fe22e41c;
constexpr uint64_t kHashOfNull = 0xc58ad2da03d9a871;

// A hash of bytes, extended to any number of values of any type.
template <typename Hash>
struct Algorithm {
  Hash (*of_bytes)(std::string_view);
  Hash (*combine)(Hash, Hash) = nullptr;  // If absent, the bytes of both hashes are hashed.
  bool hashes_numbers_whole = false;      // With intHash64, and not as bytes.
};

template <typename Hash>
Hash hash_of_number(uint64_t number) {
  return sizeof(Hash) == sizeof(uint64_t) ? hashes::int64(number) : hashes::int32(number);
}

template <typename Hash>
Hash mix_then_xor(Hash first, Hash second) {
  return hash_of_number<Hash>(first) ^ second;
}

// Folds one column after another into a hash for each row. A tuple counts as its fields.
template <typename Hash>
class RowHasher {
 public:
  RowHasher(const Algorithm<Hash>& algorithm, size_t rows) : algorithm_(algorithm), hashes_(rows, kEmpty) {}

  void add(const Vector& values) {
    const Type& type = values.type();
    if (type.id() == TypeId::tuple) {
      if (values.fields().empty()) fold(values, [](size_t) { return kEmpty; });
      for (const Vector& field : values.fields()) add(field);
    } else if (type.physical() == Physical::array) {
      add_arrays(values);
    } else if (type.physical() == Physical::string) {
      fold(values, [&](size_t row) { return algorithm_.of_bytes(values.values<StringRef>()[row].view()); });
    } else {
      add_fixed_width(values);
    }
  }

  const std::vector<Hash>& hashes() const { return hashes_; }

 private:
  static constexpr auto kEmpty = static_cast<Hash>(kHashOfNothing);

  Hash combine(Hash first, Hash second) const {
    if (algorithm_.combine) return algorithm_.combine(first, second);
    const std::array both = {first, second};
    return algorithm_.of_bytes({reinterpret_cast<const char*>(both.data()), sizeof(both)});
  }

  template <typename HashOfRow>
  void fold(const Vector& values, const HashOfRow& hash_of_row) {
    const uint8_t* nulls = values.nulls();
    for (size_t row = 0; row < hashes_.size(); ++row) {
      const Hash hash = nulls && nulls[row] ? static_cast<Hash>(kHashOfNull) : hash_of_row(row);
      hashes_[row] = is_first_ ? hash : combine(hashes_[row], hash);
    }
    is_first_ = false;
  }

  void add_fixed_width(const Vector& values) {
    const Type type = values.type().plain();
    const size_t width = type.width();
    const bool has_scale = type.id() == TypeId::decimal || type.id() == TypeId::datetime64;
    if (algorithm_.hashes_numbers_whole && width <= sizeof(uint64_t) && !has_scale) {
      const Vector bits =
          wrap_numbers(Vector::wrap(Type::integer(false, width), values.data(), values.size()), TypeId::uint64);
      return fold(values, [numbers = bits.values<uint64_t>()](size_t row) { return hashes::int64(numbers[row]); });
    }
    if (type.id() != TypeId::uuid && type.id() != TypeId::ipv6) {
      return fold(values,
                  [&](size_t row) { return algorithm_.of_bytes(values.data().view().substr(row * width, width)); });
    }
    // An address is hashed in network order, and a UUID as two words with the first half first.
    fold(values, [&](size_t row) {
      const UInt128 stored = values.values<UInt128>()[row];
      const UInt128 bytes =
          type.id() == TypeId::ipv6 ? boost::endian::endian_reverse(stored) : stored << 64 | stored >> 64;
      return algorithm_.of_bytes({reinterpret_cast<const char*>(&bytes), sizeof(bytes)});
    });
  }

  void add_arrays(const Vector& arrays) {
    const std::span<const uint32_t> offsets = arrays.offsets();
    RowHasher elements(algorithm_, arrays.elements().size());
    elements.add(arrays.elements());
    fold(arrays, [&](size_t row) { return hash_of_number<Hash>(offsets[row + 1] - offsets[row]); });
    for (size_t row = 0; row < hashes_.size(); ++row) {
      for (uint32_t position = offsets[row]; position < offsets[row + 1]; ++position) {
        hashes_[row] = combine(hashes_[row], elements.hashes_[position]);
      }
    }
  }

  const Algorithm<Hash>& algorithm_;
  std::vector<Hash> hashes_;
  bool is_first_ = true;
};

template <typename Hash>
Bind hash_of_any(Algorithm<Hash> algorithm) {
  constexpr bool kIsBytes = sizeof(Hash) > sizeof(uint64_t);
  const auto kernel = [algorithm](const Batch& batch) {
    RowHasher<Hash> hasher(algorithm, batch.rows);
    for (const Vector& argument : batch.arguments) hasher.add(argument.flatten());
    const Hash* next = hasher.hashes().data();
    if constexpr (kIsBytes) {
      return map_rows(batch, [&](std::string& out) { ByteWriter(out).fixed(*next++); });
    } else {
      return map_rows(batch, [&] { return *next++; });
    }
  };
  return [kernel](CallSite&) -> BoundFunction {
    return {.result_type = kIsBytes ? Type::fixed_string(sizeof(Hash)) : natural_type<Hash>(),
            .kernel = kernel,
            .is_costly = true};
  };
}

// OpenSSL takes longer to look an algorithm up and to make a context than to digest a short string, so both are kept.
class Digest {
 public:
  explicit Digest(const EVP_MD* algorithm) : algorithm_(algorithm) {}

  void append(std::string_view bytes, std::string& out) {
    std::array<char, EVP_MAX_MD_SIZE> digest;
    unsigned size = 0;
    if (!context_ || EVP_DigestInit_ex2(context_.get(), is_started_ ? nullptr : algorithm_, nullptr) != 1 ||
        EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) != 1 ||
        EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), &size) != 1) {
      throw Error(ErrorCode::SUPPORT_IS_DISABLED, "This host's OpenSSL does not allow {}.",
                  EVP_MD_get0_name(algorithm_));
    }
    is_started_ = true;
    out.append(digest.data(), size);
  }

 private:
  const EVP_MD* algorithm_;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  bool is_started_ = false;
};

uint64_t half_md5(std::string_view bytes) {
  thread_local Digest md5(EVP_md5());
  std::string digest;
  md5.append(bytes, digest);
  return boost::endian::endian_reverse(load_unaligned<uint64_t>(digest.data()));
}

uint64_t farm64(std::string_view bytes) { return util::Fingerprint64(bytes.data(), bytes.size()); }
uint64_t farm_pair(uint64_t first, uint64_t second) { return util::Fingerprint(util::Uint128(first, second)); }
uint32_t xx32(std::string_view bytes) { return XXH32(bytes.data(), bytes.size(), 0); }
uint64_t xx64(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }
uint64_t xx3(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

using PlainCrc32 = boost::crc_optimal<32, 0x04C11DB7, 0, 0, true, true>;
using PlainCrc64 = boost::crc_optimal<64, 0x42F0E1EBA9EA3693, 0, 0, true, true>;

template <typename Result, typename Checksum>
Result crc(std::string_view bytes) noexcept {
  Checksum checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  return checksum.checksum();
}

int32_t java_hash(std::string_view bytes) noexcept {
  int32_t hash = 0;
  for (const char byte : bytes) hash = 31 * hash + static_cast<int8_t>(byte);
  return hash;
}

int32_t hive_hash(std::string_view bytes) noexcept { return java_hash(bytes) & INT32_MAX; }

// Lamping and Veach, "A Fast, Minimal Memory, Consistent Hash Algorithm", 2014.
int32_t jump_bucket(uint64_t key, int64_t buckets) {
  if (buckets < 1 || buckets > INT32_MAX) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The number of buckets must be from 1 to {}.", INT32_MAX);
  }
  int64_t bucket = 0;
  for (int64_t next = 0; next < buckets;) {
    bucket = next;
    key = key * 2862933555777941757 + 1;
    next = static_cast<int64_t>(static_cast<double>(bucket + 1) * (0x1p31 / static_cast<double>((key >> 33) + 1)));
  }
  return static_cast<int32_t>(bucket);
}

template <auto kHash>
BoundFunction bind_integer_hash(CallSite& call) {
  if (const Type type = call.type(0); type.is_temporal() || type.is_enum() || type.id() == TypeId::ipv4) {
    call.convert(0, TypeId::uint64);
  }
  return row_function<kHash>()(call);
}

void register_general_hashes(FunctionRegistry& registry) {
  const auto add = [&](const std::string& name, std::string_view title, const std::string& result, Bind bind) {
    registry.add({.name = name,
                  .summary = fmt::format("{} of any number of values of any type.", title),
                  .example = {name.ends_with("128") ? "hex(" + name + "('a'))" : name + "('a')", result},
                  .bind = std::move(bind)});
  };
  add("cityHash64", "CityHash64", "2603192927274642682",
      hash_of_any<uint64_t>({hashes::city64, hashes::city_pair, true}));
  add("farmFingerprint64", "FarmHash's Fingerprint64", "12917804110809363939",
      hash_of_any<uint64_t>({farm64, farm_pair, true}));
  add("sipHash64", "SipHash", "10863254463029944905", hash_of_any<uint64_t>({hashes::sip64}));
  add("sipHash128", "128 bits of SipHash", "71315E763CCB60893893CDBB5CC3A21F", hash_of_any<UInt128>({hashes::sip128}));
  add("halfMD5", "The first half of the MD5", "919145239626757800", hash_of_any<uint64_t>({half_md5}));
  add("xxHash32", "XXH32", "1426945110", hash_of_any<uint32_t>({xx32, mix_then_xor}));
  add("xxHash64", "XXH64", "15154266338359012955", hash_of_any<uint64_t>({xx64, hashes::city_pair}));
  add("xxh3", "XXH3", "16629034431890738719", hash_of_any<uint64_t>({xx3, hashes::city_pair}));
  add("murmurHash2_32", "32-bit MurmurHash2", "2456313694", hash_of_any<uint32_t>({hashes::murmur2_32, mix_then_xor}));
  add("murmurHash2_64", "64-bit MurmurHash2", "510903276987443985",
      hash_of_any<uint64_t>({hashes::murmur2_64, mix_then_xor}));
  add("murmurHash3_32", "32-bit MurmurHash3", "1009084850", hash_of_any<uint32_t>({hashes::murmur3_32, mix_then_xor}));
  add("murmurHash3_64", "64-bit MurmurHash3", "7196874446409822675",
      hash_of_any<uint64_t>({hashes::murmur3_64, mix_then_xor}));
  add("murmurHash3_128", "128-bit MurmurHash3", "897859F6655555855A890E51483AB5E6",
      hash_of_any<UInt128>({hashes::murmur3_128}));
}

void register_digests(FunctionRegistry& registry) {
  const auto add = [&](const std::string& name, const EVP_MD* algorithm, const std::string& start) {
    const auto bind = [algorithm](CallSite& call) -> BoundFunction {
      call.require_count(1);
      call.require_string(0);
      const auto kernel = [algorithm](const Batch& batch) {
        Digest digest(algorithm);
        return map_rows(batch, [&](std::string& out, std::string_view bytes) { digest.append(bytes, out); });
      };
      return {.result_type = Type::fixed_string(EVP_MD_get_size(algorithm)), .kernel = kernel, .is_costly = true};
    };
    registry.add({.name = name,
                  .summary = fmt::format("The {} digest of a string, as bytes.", name),
                  .example = {fmt::format("substring(hex({}('a')), 1, 8)", name), start},
                  .bind = bind});
  };
  add("MD5", EVP_md5(), "0CC175B9");
  add("SHA1", EVP_sha1(), "86F7E437");
  add("SHA224", EVP_sha224(), "ABD37534");
  add("SHA256", EVP_sha256(), "CA978112");
  add("SHA384", EVP_sha384(), "54A59B9F");
  add("SHA512", EVP_sha512(), "1F40FC92");
  add("SHA512_256", EVP_sha512_256(), "455E5188");
}

}  // namespace

void register_hashes(FunctionRegistry& registry) {
  register_general_hashes(registry);
  register_digests(registry);
  registry.add({.name = "intHash32",
                .summary = "A quick 32-bit hash of an integer.",
                .example = {"intHash32(1)", "1343103100"},
                .bind = bind_integer_hash<hashes::int32>});
  registry.add({.name = "intHash64",
                .summary = "A quick 64-bit hash of an integer.",
                .example = {"intHash64(1)", "10577349846663553072"},
                .bind = bind_integer_hash<hashes::int64>});
  registry.add({.name = "CRC32",
                .ignores_case = true,
                .summary = "The CRC-32 of a string, as zlib computes it.",
                .example = {"CRC32('a')", "3904355907"},
                .bind = row_function<crc<uint32_t, boost::crc_32_type>>()});
  registry.add({.name = "javaHash",
                .summary = "Java's hashCode() of an ASCII string.",
                .example = {"javaHash('ab')", "3105"},
                .bind = row_function<java_hash>()});
  registry.add({.name = "jumpConsistentHash",
                .summary = "Assigns a key to one of n buckets, so that few keys move when n grows.",
                .example = {"jumpConsistentHash(1, 10)", "6"},
                .bind = row_function<jump_bucket>()});
  registry.add({.name = "CRC32IEEE",
                .ignores_case = true,
                .summary = "The CRC-32 of a string, starting from 0 and not inverted.",
                .example = {"CRC32IEEE('a')", "984961486"},
                .bind = row_function<crc<uint32_t, PlainCrc32>>()});
  registry.add({.name = "CRC64",
                .ignores_case = true,
                .summary = "The CRC-64 of a string, with ECMA's polynomial.",
                .example = {"CRC64('a')", "3219832958944941148"},
                .bind = row_function<crc<uint64_t, PlainCrc64>>()});
  registry.add({.name = "hiveHash",
                .summary = "javaHash without its sign bit, as in Hive before 3.0.",
                .example = {"hiveHash('ab')", "3105"},
                .bind = row_function<hive_hash>()});
}

}  // namespace varve
