// SPDX-License-Identifier: LGPL-2.1-or-later
// The kernel that samples along a ray. Compiled once per target, inside that target's namespace, by
// kernels_simd.cpp.

template <int channels>
constexpr int samples_in_vector = width / 2 / channels;
/// In one 16-byte block of a vector.
template <int channels>
constexpr int samples_in_block = Taps::block / channels;

/// One coordinate of a ray with even steps, with a 16-bit lane for each output byte.
template <int channels>
class EvenLanes {
 public:
  HWY_INLINE EvenLanes(int32_t start, int32_t step)
      : whole_step_(hn::Set(d16, static_cast<int16_t>(step * samples >> 16))),
        fraction_step_(hn::Set(d16, static_cast<int16_t>(step * samples))),
        least_lane_(hn::BitCast(d8, hn::Set(d16, step < 0 ? 0x0F0E : 0x0100))),
        next_origin_(start + std::min(0, step * (per_block - 1))),
        block_step_(step * per_block) {
    const IntVec even = hn::Add(hn::Set(d32, start),
                                hn::Mul(hn::Iota(d32, 0), hn::Set(d32, step * (2 / channels))));
    const IntVec odd = channels == 1 ? hn::Add(even, hn::Set(d32, step)) : even;
    whole_ = hn::OddEven(hn::BitCast(d16, odd), hn::BitCast(d16, hn::ShiftRight<16>(even)));
    fraction_ = flip(hn::OddEven(hn::BitCast(d16, hn::ShiftLeft<16>(odd)), hn::BitCast(d16, even)));
  }

  /// Returns the smallest integer position in the next block.
  HWY_INLINE int next_origin() {
    return std::exchange(next_origin_, next_origin_ + block_step_) >> 16;
  }

  /// The integer parts of the positions, relative to their block's origin.
  HWY_INLINE WordVec offsets() const {
    return hn::Sub(whole_,
                   hn::BitCast(d16, hn::TableLookupBytes(hn::BitCast(d8, whole_), least_lane_)));
  }

  /// The fractional parts of the positions, in Q15.
  HWY_INLINE WordVec fractions() const {
    const hn::RebindToUnsigned<Words> du16;
    return hn::BitCast(d16, hn::ShiftRight<1>(hn::BitCast(du16, flip(fraction_))));
  }

  HWY_INLINE void advance() {
    const WordVec before = std::exchange(fraction_, hn::Add(fraction_, fraction_step_));
    whole_ = hn::Sub(hn::Add(whole_, whole_step_), hn::VecFromMask(d16, hn::Lt(fraction_, before)));
  }

 private:
  static constexpr int samples = samples_in_vector<channels>,
                       per_block = samples_in_block<channels>;

  /// Fractions are kept with their top bit flipped, so that a signed comparison sees a carry.
  static HWY_INLINE WordVec flip(WordVec words) { return hn::Xor(words, hn::Set(d16, INT16_MIN)); }

  WordVec whole_, fraction_, whole_step_, fraction_step_;
  ByteVec least_lane_;
  int32_t next_origin_, block_step_;
};

/// Like EvenLanes, for a ray under perspective. It computes what Ray::at does.
template <int channels>
class RecedingLanes {
 public:
  HWY_INLINE RecedingLanes(int32_t start, int32_t step, float recession)
      : start_(hn::Set(d32, start)),
        step_(hn::Set(df, static_cast<float>(step))),
        recession_(hn::Set(df, recession)),
        index_(hn::Mul(hn::Iota(df, 0), hn::Set(df, 2.F / channels))),
        least_lane_(hn::BitCast(d8, hn::Set(d16, step < 0 ? 0x0F0E : 0x0100))) {
    advance();
  }

  HWY_INLINE int next_origin() { return origins_[Taps::block * block_++]; }
  HWY_INLINE WordVec offsets() const { return offsets_; }
  HWY_INLINE WordVec fractions() const { return fractions_; }

  HWY_INLINE void advance() {
    const hn::RebindToUnsigned<Words> du16;
    const IntVec even = position_at(index_);
    const IntVec odd = channels == 1 ? position_at(hn::Add(index_, hn::Set(df, 1))) : even;
    const WordVec whole =
        hn::OddEven(hn::BitCast(d16, odd), hn::BitCast(d16, hn::ShiftRight<16>(even)));
    const WordVec least =
        hn::BitCast(d16, hn::TableLookupBytes(hn::BitCast(d8, whole), least_lane_));
    hn::StoreU(least, d16, origins_.data());
    offsets_ = hn::Sub(whole, least);
    fractions_ =
        hn::BitCast(d16, hn::ShiftRight<1>(hn::OddEven(hn::BitCast(du16, hn::ShiftLeft<16>(odd)),
                                                       hn::BitCast(du16, even))));
    index_ = hn::Add(index_, hn::Set(df, samples_in_vector<channels>));
    block_ = 0;
  }

 private:
  using FloatVec = hn::Vec<Floats>;

  HWY_INLINE IntVec position_at(FloatVec index) const {
    const FloatVec steps = hn::Div(index, hn::Add(hn::Set(df, 1), hn::Mul(index, recession_)));
    return hn::Add(start_, hn::ConvertTo(d32, hn::Mul(steps, step_)));
  }

  IntVec start_;
  FloatVec step_, recession_, index_;
  ByteVec least_lane_;
  WordVec offsets_, fractions_;
  std::array<int16_t, width / 2> origins_;
  size_t block_ = 0;
};

// Gathers are slow on x86 and absent on Arm. But the eight bytes of a block come from one 16-byte
// window of a few rows, so this shuffles each of those rows and picks among them.
template <int channels, class Lanes>
HWY_INLINE void warp_windows(const Plane& source, Lanes x, Lanes y, int rows, int count,
                             uint8_t* out) {
  const uint8_t* const data = source.data;
  const ptrdiff_t stride = source.stride;
  const uint8_t* const past_rows = source.row(rows);
  // The left and right bytes of each lane at offset 0: (0, 1) for luma, (0, 2) and (1, 3) for
  // chroma.
  const WordVec neighbours =
      hn::BitCast(d16, hn::Set(d32, channels == 1 ? 0x01000100 : 0x03010200));
  for (int left = count * channels; left > 0; left -= width / 2, out += width / 2) {
    ptrdiff_t windows[width / 16];
    for (ptrdiff_t& window : windows)
      window = y.next_origin() * stride + x.next_origin() * channels;
    // Prefetch for later output rows. No hardware prefetcher follows a slanted line.
    __builtin_prefetch(past_rows + 8 * stride + windows[0]);
    const ByteVec shuffle =
        hn::BitCast(d8, hn::Add(hn::Mul(x.offsets(), hn::Set(d16, 0x0101 * channels)), neighbours));
    const auto pairs = [&](const uint8_t* row) HWY_ATTR {
      return hn::BitCast(dw, hn::TableLookupBytes(load_windows(d8, row, windows), shuffle));
    };

    // Both bytes of a lane count its rows down, so that the comparison's mask suits a byte blend.
    const WordVec offsets = y.offsets();
    WeightVec rows_to_go = hn::BitCast(dw, hn::Or(offsets, hn::ShiftLeft<8>(offsets)));
    WeightVec upper = pairs(data);
    WeightVec lower = pairs(data + stride);
#pragma GCC unroll 1
    for (const uint8_t* row = data + 2 * stride; row != past_rows; row += stride) {
      const auto goes_on = hn::Gt(rows_to_go, hn::Zero(dw));
      upper = hn::IfThenElse(goes_on, lower, upper);
      lower = hn::IfThenElse(goes_on, pairs(row), lower);
      rows_to_go = hn::Sub(rows_to_go, hn::Set(dw, 1));
    }

    // The word -255 right has the bytes (right, -right), and flipping a top bit subtracts 128.
    const WordVec right = hn::MulFixedPoint15(x.fractions(), hn::Set(d16, 128));
    const WeightVec across =
        hn::BitCast(dw, hn::Xor(hn::Mul(right, hn::Set(d16, -255)), hn::Set(d16, 128)));
    const WordVec levels = mix_down(mul_add_pairs(hn::BitCast(d8, upper), across),
                                    mul_add_pairs(hn::BitCast(d8, lower), across), y.fractions());
    hn::StoreU(hn::LowerHalf(pack(levels, levels)), hn::Half<Bytes>(), out);
    x.advance();
    y.advance();
  }
}

template <int channels>
void warp(const Plane& source, Ray ray, int count, uint8_t* out) {
  constexpr int max_rows = 16;
  const int last = (count - 1) | (samples_in_vector<channels> - 1);
  // Under perspective the steps are longest at one end, and positions are rounded as floats.
  const bool recedes = ray.recession != 0;
  const double divisor = 1 + last * static_cast<double>(ray.recession);
  const double stretch = divisor < 1 ? 1 / (divisor * divisor) : 1;
  const double steps = recedes ? last / divisor : last;
  const int rounding = recedes ? 512 : 0;
  const auto reach = [=](double step) {
    const double across_block = std::abs(step) * stretch * (samples_in_block<channels> - 1);
    return (static_cast<int64_t>(across_block) + rounding + 0xFFFF) >> 16;
  };
  const auto stays_within = [=](double start, double step, int64_t limit) {
    const double end = start + step * steps;
    return std::min(start, end) >= rounding &&
           std::max(start, end) + rounding < static_cast<double>(limit + 1) * 0x10000;
  };
  // The vectors of 32-bit Arm only estimate a quotient.
  const bool can_divide = !recedes || (!HWY_ARCH_ARM_V7 && divisor > 0.1);
  const int64_t rows = can_divide ? reach(ray.dy) + 2 : 0;
  if (!can_divide || rows > max_rows || reach(ray.dx) + 2 > 16 / channels ||
      !stays_within(ray.x, ray.dx, source.size.width - 16 / channels) ||
      !stays_within(ray.y, ray.dy, source.size.height - rows)) {
    scalar_kernels().warp_luma(source, ray, count, out);
  } else if (recedes) {
    using Lanes = RecedingLanes<channels>;
    warp_windows<channels>(source, Lanes(ray.x, ray.dx, ray.recession),
                           Lanes(ray.y, ray.dy, ray.recession), static_cast<int>(rows), count, out);
  } else {
    using Lanes = EvenLanes<channels>;
    warp_windows<channels>(source, Lanes(ray.x, ray.dx), Lanes(ray.y, ray.dy),
                           static_cast<int>(rows), count, out);
  }
}
