/* The vocabulary and Unicode, as constant tables that tables.py makes at build time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if !defined(__GNUC__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The kernel needs GCC or Clang, and a little-endian machine"
#endif

/* Inlined code takes on its caller's instruction set, so one source serves both paths. */
#define INLINE static inline __attribute__((always_inline))

/* A token's number is also its rank: the lowest merges first. */
#define TOKEN_BITS 17
#define NO_TOKEN ((1u << TOKEN_BITS) - 1)

typedef enum { OTHER, LETTER, NUMBER, SPACE } Class;

#pragma GCC visibility push(hidden)
extern const uint8_t CHARACTER_CLASSES[0x110000 / 4];
extern const uint8_t BYTE_TOKENS[256];
extern const uint32_t TWO_BYTE_TOKENS[1 << 16];
extern const uint16_t MERGE_SHIFTS[1 << 15];
extern const uint64_t MERGES[1 << 17]; /* left, right and merged token, TOKEN_BITS each */
#pragma GCC visibility pop

INLINE Class class_of(uint32_t point) { return CHARACTER_CLASSES[point / 4] >> point % 4 * 2 & 3; }

INLINE uint32_t two_byte_token(const uint8_t *bytes) {
    return TWO_BYTE_TOKENS[bytes[0] | bytes[1] << 8];
}

/* The token that two neighbours merge into, or NO_TOKEN. */
INLINE uint32_t merged(uint32_t left, uint32_t right) {
    uint64_t pair = (uint64_t)left << TOKEN_BITS | right;
    uint64_t hash = pair * 0x9E3779B97F4A7C15u;
    uint64_t entry = MERGES[(hash >> 32 ^ MERGE_SHIFTS[hash >> 49]) % (1 << 17)];
    return (entry | -(uint64_t)(entry >> TOKEN_BITS != pair)) & NO_TOKEN;
}

INLINE uint64_t load_word(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}
