// SPDX-License-Identifier: LGPL-2.1-or-later
// The kernels in Highway, which compiles this file once per instruction set. The arithmetic is
// derived in kernels_scalar.cpp.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "npu/base/error.h"
#include "npu/base/text.h"
#include "npu/ipu/kernels.h"

// Arm gets the NEON that the compiler was set up for. Highway 1.0's run-time test for NEON also
// asks for AES, which a Raspberry Pi 4 lacks.
#if defined(__x86_64__) || defined(__i386__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npu/ipu/kernels_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace npu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

[[maybe_unused]] const Kernels* kernels() { return nullptr; }

#else

namespace hn = hwy::HWY_NAMESPACE;

#include "npu/ipu/simd_ops-inl.h"

/// Calls `step` at every multiple of `lanes`, the last time pulled back to end exactly at `count`.
/// Doing a few outputs twice is cheaper than a scalar tail. Needs count >= lanes.
template <int lanes, class Step>
HWY_INLINE void for_each_vector(int count, const Step& step) {
  const ptrdiff_t last = count - lanes;
  for (ptrdiff_t at = 0; at < last; at += lanes) step(at);
  step(last);
}

/// Turns u0 v0 u1 v1 into u0 u1 v0 v1, which puts neighbours side by side for mul_add_pairs.
HWY_INLINE ByteVec pair_up_chroma(ByteVec chroma) {
  alignas(16) static constexpr uint8_t order[16] = {0, 2,  1, 3,  4,  6,  5,  7,
                                                    8, 10, 9, 11, 12, 14, 13, 15};
  return hn::TableLookupBytes(chroma, hn::LoadDup128(d8, order));
}

HWY_INLINE WordVec mix_down(WordVec top, WordVec bottom, WordVec down) {
  const WordVec mixed = hn::Add(top, hn::MulFixedPoint15(hn::Sub(bottom, top), down));
  return hn::MulFixedPoint15(mixed, hn::Set(d16, -256));
}

template <int channels>
HWY_INLINE WordVec block_means(const uint8_t* top, const uint8_t* bottom) {
  ByteVec upper = hn::LoadU(d8, top);
  ByteVec lower = hn::LoadU(d8, bottom);
  if constexpr (channels == 2) {
    upper = pair_up_chroma(upper);
    lower = pair_up_chroma(lower);
  }
  const WeightVec ones = hn::Set(dw, 1);
  const WordVec sum = hn::Add(mul_add_pairs(upper, ones), mul_add_pairs(lower, ones));
  return hn::MulFixedPoint15(sum, hn::Set(d16, 1 << 13));
}

template <int channels>
void halve(const uint8_t* top, const uint8_t* bottom, int count, uint8_t* out) {
  if (count * channels < width) {
    const Kernels& scalar = scalar_kernels();
    (channels == 1 ? scalar.halve_luma : scalar.halve_chroma)(top, bottom, count, out);
    return;
  }
  for_each_vector<width>(count * channels, [=](ptrdiff_t at) HWY_ATTR {
    const WordVec low = block_means<channels>(top + 2 * at, bottom + 2 * at);
    const WordVec high = block_means<channels>(top + 2 * at + width, bottom + 2 * at + width);
    hn::StoreU(pack(low, high), d8, out + at);
  });
}

void scale(const uint8_t* top, const uint8_t* bottom, int16_t down, const Taps& taps,
           uint8_t* out) {
  if (taps.windows.empty()) {
    scalar_kernels().scale(top, bottom, down, taps, out);
    return;
  }
  const int32_t* windows = taps.windows.data();
  const uint8_t* shuffles = taps.shuffles.data();
  const int8_t* weights = taps.weights.data();
  const WordVec downs = hn::Set(d16, down);
  const auto words = [=](size_t at) HWY_ATTR {
    const ByteVec shuffle = hn::LoadU(d8, shuffles + 2 * at);
    const WeightVec across = hn::LoadU(dw, weights + 2 * at);
    const int32_t* offsets = windows + at / Taps::block;
    const ByteVec upper = hn::TableLookupBytes(load_windows(d8, top, offsets), shuffle);
    const ByteVec lower = hn::TableLookupBytes(load_windows(d8, bottom, offsets), shuffle);
    return mix_down(mul_add_pairs(upper, across), mul_add_pairs(lower, across), downs);
  };

  const size_t bytes = taps.bytes;
  size_t at = 0;
  for (; at + width <= bytes; at += width) {
    hn::StoreU(pack(words(at), words(at + width / 2)), d8, out + at);
  }
  if (at < bytes) {
    HWY_ALIGN uint8_t tail[width];
    hn::Store(pack(words(at), words(at + width / 2)), d8, tail);
    std::memcpy(out + at, tail, bytes - at);
  }
}

/// A ray's positions in vectors: clamped, and split into offsets and fractions.
class RaySamples {
 public:
  struct Lanes {
    IntVec x, y;     ///< 16.16 positions.
    IntVec offsets;  ///< Of the top left neighbours.
  };

  /// Lane i of a vector holds the position `spacing` * i after its first.
  HWY_INLINE RaySamples(const Plane& source, Ray ray, int spacing)
      : ray_(ray),
        lane_x_(hn::Mul(hn::Iota(d32, 0), hn::Set(d32, ray.dx * spacing))),
        lane_y_(hn::Mul(hn::Iota(d32, 0), hn::Set(d32, ray.dy * spacing))),
        last_x_(hn::Set(d32, ((source.size.width - 1) << 16) - 1)),
        last_y_(hn::Set(d32, ((source.size.height - 1) << 16) - 1)),
        stride_(hn::Set(d32, static_cast<int32_t>(source.stride))) {}

  template <int channels>
  HWY_INLINE Lanes from(ptrdiff_t first) const {
    const auto i = static_cast<int32_t>(first);
    const IntVec zero = hn::Zero(d32);
    const IntVec x = hn::Clamp(hn::Add(hn::Set(d32, ray_.x + i * ray_.dx), lane_x_), zero, last_x_);
    const IntVec y = hn::Clamp(hn::Add(hn::Set(d32, ray_.y + i * ray_.dy), lane_y_), zero, last_y_);
    const IntVec column = hn::ShiftLeft<channels - 1>(hn::ShiftRight<16>(x));
    return {x, y, hn::Add(hn::Mul(hn::ShiftRight<16>(y), stride_), column)};
  }

 private:
  Ray ray_;
  IntVec lane_x_, lane_y_, last_x_, last_y_, stride_;
};

/// The low 16 bits of each lane of `even` and of `odd`, side by side.
HWY_INLINE WordVec low_halves(IntVec even, IntVec odd) {
  return hn::OddEven(hn::BitCast(d16, hn::ShiftLeft<16>(odd)), hn::BitCast(d16, even));
}

HWY_INLINE WordVec high_halves(IntVec even, IntVec odd) {
  return hn::OddEven(hn::BitCast(d16, odd), hn::BitCast(d16, hn::ShiftRight<16>(even)));
}

/// Mixes pairs of neighbours from two rows, by the 16-bit fractions of their positions.
HWY_INLINE WordVec mix(ByteVec upper, ByteVec lower, WordVec fraction_x, WordVec fraction_y) {
  const hn::RebindToUnsigned<Words> du16;
  const WordVec half_x = hn::BitCast(d16, hn::ShiftRight<1>(hn::BitCast(du16, fraction_x)));
  const WordVec down = hn::BitCast(d16, hn::ShiftRight<1>(hn::BitCast(du16, fraction_y)));
  const WordVec right = hn::MulFixedPoint15(half_x, hn::Set(d16, 128));
  // The word -255 right has the bytes (right, -right), and flipping a top bit subtracts 128.
  const WordVec pair = hn::Xor(hn::Mul(right, hn::Set(d16, -255)), hn::Set(d16, 128));
  const WeightVec across = hn::BitCast(dw, pair);
  return mix_down(mul_add_pairs(upper, across), mul_add_pairs(lower, across), down);
}

bool too_small_to_warp(const Plane& source, int count) {
  return count * source.channels < width / 2 || source.size.width < 2 || source.size.height < 2;
}

HWY_INLINE void store_as_bytes(WordVec words, uint8_t* out) {
  const hn::Half<Bytes> half;
  hn::StoreU(hn::DemoteTo(half, words), half, out);
}

void warp_luma(const Plane& source, Ray ray, int count, uint8_t* out) {
  if (too_small_to_warp(source, count)) {
    scalar_kernels().warp_luma(source, ray, count, out);
    return;
  }
  // A gather takes four bytes for the two wanted. The spare ones come after the upper pair and
  // before the lower pair, so that they always lie inside the plane.
  const uint8_t* top = source.data;
  const uint8_t* bottom = source.row(1) - 2;
  const RaySamples samples(source, ray, 2);
  for_each_vector<width / 2>(count, [&](ptrdiff_t at) HWY_ATTR {
    const auto even = samples.from<1>(at);
    const auto odd = samples.from<1>(at + 1);
    const WordVec upper = low_halves(gather(top, even.offsets), gather(top, odd.offsets));
    const WordVec lower = high_halves(gather(bottom, even.offsets), gather(bottom, odd.offsets));
    store_as_bytes(mix(hn::BitCast(d8, upper), hn::BitCast(d8, lower), low_halves(even.x, odd.x),
                       low_halves(even.y, odd.y)),
                   out + at);
  });
}

void warp_chroma(const Plane& source, Ray ray, int count, uint8_t* out) {
  if (too_small_to_warp(source, count)) {
    scalar_kernels().warp_chroma(source, ray, count, out);
    return;
  }
  const uint8_t* top = source.data;
  const uint8_t* bottom = source.row(1);
  const RaySamples samples(source, ray, 1);
  for_each_vector<width / 4>(count, [&](ptrdiff_t at) HWY_ATTR {
    const auto lanes = samples.from<2>(at);
    const ByteVec upper = pair_up_chroma(hn::BitCast(d8, gather(top, lanes.offsets)));
    const ByteVec lower = pair_up_chroma(hn::BitCast(d8, gather(bottom, lanes.offsets)));
    store_as_bytes(mix(upper, lower, low_halves(lanes.x, lanes.x), low_halves(lanes.y, lanes.y)),
                   out + 2 * at);
  });
}

struct YuvWords {
  WordVec y, u, v;
};

HWY_INLINE YuvWords load_yuv(const uint8_t* luma, const uint8_t* chroma) {
  // Flipping the top bit centres a byte; it is then moved to the top of its word and halved.
  const WordVec pairs = hn::BitCast(d16, hn::Xor(hn::LoadU(d8, chroma), hn::Set(d8, 0x80)));
  return {hn::ShiftLeft<7>(hn::PromoteTo(d16, hn::LoadU(hn::Half<Bytes>(), luma))),
          hn::ShiftRight<1>(hn::ShiftLeft<8>(pairs)), hn::ShiftLeft<7>(hn::ShiftRight<8>(pairs))};
}

HWY_INLINE WordVec apply(const ColourGains::Channel& gain, const YuvWords& yuv) {
  const WordVec luma = hn::MulFixedPoint15(yuv.y, hn::Set(d16, gain.y));
  const WordVec chroma = hn::Add(hn::MulFixedPoint15(yuv.u, hn::Set(d16, gain.u)),
                                 hn::MulFixedPoint15(yuv.v, hn::Set(d16, gain.v)));
  return hn::ShiftRight<5>(hn::Add(hn::Add(luma, hn::Set(d16, gain.offset)), chroma));
}

void convert(const uint8_t* luma, const uint8_t* chroma, int count, const ColourGains& gains,
             uint8_t* const* out) {
  if (count < width) {
    scalar_kernels().convert(luma, chroma, count, gains, out);
    return;
  }
  // Copies, which the compiler knows that no store to a row can change.
  const std::array channels = gains.channels;
  const std::array rows{out[0], out[1], out[2]};
  for_each_vector<width>(count, [=](ptrdiff_t at) HWY_ATTR {
    const YuvWords low = load_yuv(luma + at, chroma + 2 * at);
    const YuvWords high = load_yuv(luma + at + width / 2, chroma + 2 * at + width);
    for (size_t i = 0; i < 3; ++i) {
      hn::StoreU(pack(apply(channels[i], low), apply(channels[i], high)), d8, rows[i] + at);
    }
  });
}

void interleave(const uint8_t* const* rows, int channels, int count, uint8_t* out) {
  if (count < width) {
    scalar_kernels().interleave(rows, channels, count, out);
    return;
  }
  for_each_vector<width>(count, [=](ptrdiff_t at) HWY_ATTR {
    const auto row = [=](int channel) HWY_ATTR { return hn::LoadU(d8, rows[channel] + at); };
    switch (channels) {
      case 2: hn::StoreInterleaved2(row(0), row(1), d8, out + 2 * at); break;
      case 3: hn::StoreInterleaved3(row(0), row(1), row(2), d8, out + 3 * at); break;
      default: hn::StoreInterleaved4(row(0), row(1), row(2), row(3), d8, out + 4 * at); break;
    }
  });
}

void normalise(const uint8_t* values, int count, const Normalisation& by, float* out) {
  constexpr int lanes = width / 4;
  if (count < lanes) {
    scalar_kernels().normalise(values, count, by, out);
    return;
  }
  const auto step = [&](ptrdiff_t at, int phase) HWY_ATTR {
    const IntVec levels = hn::PromoteTo(d32, hn::LoadU(hn::Rebind<uint8_t, Ints>(), values + at));
    const auto centred = hn::Sub(hn::ConvertTo(df, levels), hn::LoadU(df, &by.mean[phase]));
    hn::StoreU(hn::Mul(centred, hn::LoadU(df, &by.scale[phase])), df, out + at);
  };
  // Three vectors are a whole number of periods, so the phases in this loop are constants.
  int at = 0;
  for (; at + 3 * lanes <= count; at += 3 * lanes) {
    for (int i = 0; i < 3 * lanes; i += lanes) step(at + i, i % Normalisation::period);
  }
  for (; at < count; at += lanes) {
    const int start = std::min(at, count - lanes);
    step(start, start % Normalisation::period);
  }
}

const Kernels* kernels() {
  static constexpr Kernels table{.name = HWY_TARGET == HWY_AVX3   ? "avx512"
                                         : HWY_TARGET == HWY_AVX2 ? "avx2"
                                         : HWY_TARGET == HWY_SSE4 ? "sse4"
                                         : HWY_ARCH_ARM           ? "neon"
                                                                  : "simd128",
                                 .halve_luma = halve<1>,
                                 .halve_chroma = halve<2>,
                                 .scale = scale,
                                 .warp_luma = warp_luma,
                                 .warp_chroma = warp_chroma,
                                 .convert = convert,
                                 .interleave = interleave,
                                 .normalise = normalise};
  return &table;
}

#endif

}  // namespace
}  // namespace npu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npu {

const std::vector<const Kernels*>& supported_kernels() {
  static const std::vector<const Kernels*> sets = [] {
    std::vector<const Kernels*> found;
#if HWY_ARCH_X86
    const auto add = [&](int64_t target, const Kernels* (*get)()) {
      if (get && (hwy::SupportedTargets() & target)) found.push_back(get());
    };
    add(HWY_AVX3, HWY_CHOOSE_AVX3(kernels));
    add(HWY_AVX2, HWY_CHOOSE_AVX2(kernels));
    add(HWY_SSE4, HWY_CHOOSE_SSE4(kernels));
#else
    if (const Kernels* set = HWY_STATIC_DISPATCH(kernels)()) found.push_back(set);
#endif
    found.push_back(&scalar_kernels());
    return found;
  }();
  return sets;
}

const Kernels& chosen_kernels() {
  const char* variable = std::getenv("GST_NPU_SIMD");
  const std::string wanted = lower(variable ? variable : "");
  std::vector<std::string> names;
  for (const Kernels* set : supported_kernels()) {
    if (wanted.empty() || wanted == set->name) return *set;
    names.emplace_back(set->name);
  }
  throw Error("GST_NPU_SIMD is '{}', but this processor runs only: {}", wanted, join(names));
}

}  // namespace npu
#endif
