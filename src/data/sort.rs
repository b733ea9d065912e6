//! A stable sort of rows by the first 128 bits of their keys, which are called heads.
//!
//! Each row becomes one 64-bit word, and words sort far faster than keys compare:
//!
//! ```text
//! | the highest bits in which the heads differ | the row's place in the input |
//! ```
//!
//! Only rows that tie on those bits, and may differ in others, are compared in full.

use std::cmp::Ordering;

/// Whether a head is all of its key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Heads {
    Whole,
    Partial,
}

/// `rows` in the order of `compare`, which must agree with the order of their heads.
pub(super) fn by_heads(
    rows: &[u32],
    head: impl Fn(u32) -> [u64; 2],
    heads: Heads,
    compare: impl Fn(u32, u32) -> Ordering,
) -> Vec<u32> {
    let mut least = [u64::MAX; 2];
    let mut most = [0; 2];
    for &row in rows {
        for (half, bits) in head(row).into_iter().enumerate() {
            least[half] = least[half].min(bits);
            most[half] = most[half].max(bits);
        }
    }
    let [high_bits, low_bits] =
        [0, 1].map(|half| most[half].saturating_sub(least[half]).bit_width());
    let place_bits = rows.len().bit_width();
    let dropped_bits = (high_bits + low_bits + place_bits).saturating_sub(u64::BITS);
    let word = |(place, &row): (usize, &u32)| {
        let [high, low] = head(row);
        let key = u128::from(high - least[0]) << low_bits | u128::from(low - least[1]);
        ((key >> dropped_bits) as u64) << place_bits | place as u64
    };
    let mut words: Vec<_> = rows.iter().enumerate().map(word).collect();
    sort_above(&mut words, place_bits);

    let row = |word: &u64| rows[(word & !(u64::MAX << place_bits)) as usize];
    if dropped_bits > 0 || heads == Heads::Partial {
        for ties in words.chunk_by_mut(|a, b| a >> place_bits == b >> place_bits) {
            ties.sort_by(|a, b| compare(row(a), row(b)));
        }
    }
    words.iter().map(row).collect()
}

/// Sorts words whose bits below `lowest` are in order already: by radix, if few other bits vary.
fn sort_above(words: &mut Vec<u64>, lowest: u32) {
    const MOST_DIGIT_BITS: u32 = 12;
    const MOST_PASSES: u32 = 3;
    let varying = words.iter().fold(0, |bits, word| bits | (word ^ words[0])) >> lowest;
    if varying == 0 {
        return;
    }
    let bits = varying.bit_width() - varying.trailing_zeros();
    let passes = bits.div_ceil(MOST_DIGIT_BITS);
    if passes > MOST_PASSES || words.len() < 1 << MOST_DIGIT_BITS {
        return words.sort_unstable();
    }
    let digit_bits = bits.div_ceil(passes);
    let mut sorted = vec![0; words.len()];
    for pass in 0..passes {
        let shift = lowest + varying.trailing_zeros() + pass * digit_bits;
        let mask = (1 << digit_bits) - 1;
        let digit = |word: u64| (word >> shift) as usize & mask & ((1 << MOST_DIGIT_BITS) - 1);
        let mut starts = [0_u32; 1 << MOST_DIGIT_BITS];
        for &word in &*words {
            starts[digit(word)] += 1;
        }
        let mut next = 0;
        for start in &mut starts {
            next += std::mem::replace(start, next);
        }
        for &word in &*words {
            let start = &mut starts[digit(word)];
            sorted[*start as usize] = word;
            *start += 1;
        }
        std::mem::swap(words, &mut sorted);
    }
}
