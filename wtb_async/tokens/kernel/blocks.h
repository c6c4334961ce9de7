/* The same pattern on 64 bytes of ASCII at once. Bit i of a mask stands for byte i, so
   `mask << 1` marks what follows its bytes and `mask >> 1` what precedes them. */
#pragma once

#include "pieces.h"

#define BLOCK_BYTES 64

typedef struct {
    uint64_t letters, digits, spaces, blanks /* 0x20 */, newlines, apostrophes, non_ascii;
} Block;

#define EACH_BYTE(value) (0x0101010101010101u * (value))

/* One bit for each of eight 7-bit bytes, set if it lies from `first` to `last`. */
INLINE uint64_t word_between(uint64_t word, uint8_t first, uint8_t last) {
    uint64_t inside = (word + EACH_BYTE(128 - first)) & ~(word + EACH_BYTE(127 - last));
    return (inside & EACH_BYTE(0x80)) * 0x0002040810204081u >> 56;
}

INLINE Block classify_portably(const uint8_t *bytes) {
    Block block = {0};
    for (unsigned i = 0; i < BLOCK_BYTES; i += 8) {
        uint64_t whole = load_word(bytes + i), word = whole & EACH_BYTE(0x7F);
        block.letters |= word_between(word | EACH_BYTE(0x20), 'a', 'z') << i;
        block.digits |= word_between(word, '0', '9') << i;
        block.spaces |= word_between(word, '\t', '\r') << i;
        block.blanks |= word_between(word, ' ', ' ') << i;
        block.newlines |= (word_between(word, '\n', '\n') | word_between(word, '\r', '\r')) << i;
        block.apostrophes |= word_between(word, '\'', '\'') << i;
        block.non_ascii |= word_between(whole >> 7 & EACH_BYTE(1), 1, 1) << i;
    }
    block.spaces |= block.blanks;
    return block;
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

AVX2 INLINE uint64_t vector_between(__m256i bytes, uint8_t first, uint8_t last) {
    __m256i shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8(127 - last));
    __m256i inside = _mm256_cmpgt_epi8(shifted, _mm256_set1_epi8(126 - (last - first)));
    return (uint32_t)_mm256_movemask_epi8(inside);
}

AVX2 INLINE uint64_t vector_equal(__m256i bytes, uint8_t value) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(value)));
}

AVX2 INLINE Block classify_avx2(const uint8_t *bytes) {
    Block block = {0};
    for (unsigned i = 0; i < BLOCK_BYTES; i += 32) {
        __m256i half = _mm256_loadu_si256((const __m256i *)(bytes + i));
        __m256i lower_case = _mm256_or_si256(half, _mm256_set1_epi8(0x20));
        block.letters |= vector_between(lower_case, 'a', 'z') << i;
        block.digits |= vector_between(half, '0', '9') << i;
        block.spaces |= vector_between(half, '\t', '\r') << i;
        block.blanks |= vector_equal(half, ' ') << i;
        block.newlines |= (vector_equal(half, '\n') | vector_equal(half, '\r')) << i;
        block.apostrophes |= vector_equal(half, '\'') << i;
        block.non_ascii |= (uint64_t)(uint32_t)_mm256_movemask_epi8(half) << i;
    }
    block.spaces |= block.blanks;
    return block;
}
#endif

INLINE uint64_t run_starts(uint64_t mask) { return mask & ~(mask << 1); }

/* Every third digit of each run. */
INLINE uint64_t digit_starts(uint64_t digits) {
    uint64_t starts = run_starts(digits);
    uint64_t reaches = digits & digits >> 1 & digits >> 2 & digits >> 3;
    for (unsigned step = 3; step < BLOCK_BYTES; step *= 2) {
        starts |= (starts & reaches) << step;
        reaches &= reaches >> step;
    }
    return starts;
}

/* A run of spaces is cut after its last newline and before its last byte, but only once the
   `visible` byte that ends it is in sight. */
INLINE uint64_t space_starts(Block block, uint64_t others, uint64_t visible) {
    uint64_t after_others = block.newlines & others << 1;
    uint64_t taken_by_others = block.newlines & ~(block.newlines + after_others);
    uint64_t inline_spaces = block.spaces & ~block.newlines;
    uint64_t last = inline_spaces & visible >> 1;
    uint64_t last_line = last, reaches = inline_spaces;
    for (unsigned step = 1; step < BLOCK_BYTES; step *= 2) {
        last_line |= last_line >> step & reaches;
        reaches &= reaches >> step;
    }
    return run_starts(block.spaces & ~taken_by_others) | run_starts(last_line) | last;
}

/* Where pieces start, in a block that itself starts one. No start is missing before the last
   one given, but the piece that starts there may go on past the block or into non-ASCII. */
INLINE uint64_t piece_starts(Block block, const uint8_t *bytes) {
    uint64_t known = ~block.non_ascii & (block.non_ascii - 1);
    uint64_t visible = known & ~block.spaces;
    uint64_t others = visible & ~block.letters & ~block.digits;
    uint64_t other_starts = run_starts(others) & ~(block.blanks << 1);
    uint64_t prefixes = other_starts | (block.spaces & ~block.newlines);
    uint64_t starts = other_starts | (run_starts(block.letters) & ~(prefixes << 1)) |
                      digit_starts(block.digits) | space_starts(block, others, visible);

    uint64_t quoted = (other_starts & block.apostrophes) << 1 & block.letters;
    for (; quoted; quoted &= quoted - 1) {
        unsigned at = __builtin_ctzll(quoted);
        unsigned size = contraction_size(bytes + at, bytes + BLOCK_BYTES);
        if (size) starts |= (uint64_t)1 << at << size;
    }
    return starts & known;
}
