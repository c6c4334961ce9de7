/* cl100k_base's pattern, matched one character at a time. It handles any text. */
#pragma once

#include "tables.h"

typedef struct {
    Class class;
    unsigned size; /* in bytes; 0 at the end of the text and at bytes that are not UTF-8 */
} Character;

INLINE Character character_at(const uint8_t *at, const uint8_t *end) {
    static const uint32_t SMALLEST_POINT[] = {0, 0, 0x80, 0x800, 0x10000};
    const Character none = {OTHER, 0};
    if (at == end) return none;
    uint32_t point = *at;
    if (point < 0x80) return (Character){class_of(point), 1};

    unsigned size = point < 0xE0 ? 2 : point < 0xF0 ? 3 : 4;
    if (point < 0xC0 || point >= 0xF8 || (size_t)(end - at) < size) return none;
    point &= 0x7Fu >> size;
    for (unsigned i = 1; i < size; i++) {
        if ((at[i] & 0xC0) != 0x80) return none;
        point = point << 6 | (at[i] & 0x3F);
    }
    bool is_surrogate = point >= 0xD800 && point < 0xE000;
    if (point < SMALLEST_POINT[size] || point > 0x10FFFF || is_surrogate) return none;
    return (Character){class_of(point), size};
}

INLINE bool is(Character character, Class class) {
    return character.size && character.class == class;
}

INLINE bool is_newline(uint8_t byte) { return byte == '\r' || byte == '\n'; }

INLINE const uint8_t *skip(Class class, size_t most, const uint8_t *at, const uint8_t *end) {
    for (Character next; most-- && is(next = character_at(at, end), class);) at += next.size;
    return at;
}

/* The bytes that (?i:[sdmt]|ll|ve|re) matches after an apostrophe. */
INLINE unsigned contraction_size(const uint8_t *at, const uint8_t *end) {
    if (at == end) return 0;
    uint8_t first = at[0] | 0x20;
    if (first == 's' || first == 'd' || first == 'm' || first == 't') return 1;
    if (at + 1 == end) return 0;
    uint8_t second = at[1] | 0x20;
    bool is_long_s = at[0] == 0xC5 && at[1] == 0xBF; /* U+017F folds to s */
    bool is_pair = first == 'l' ? second == 'l' : (first == 'v' || first == 'r') && second == 'e';
    return is_long_s || is_pair ? 2 : 0;
}

/* \s++$|\s*[\r\n]|\s+(?!\S)|\s */
INLINE const uint8_t *spaces_end(const uint8_t *start, const uint8_t *end) {
    const uint8_t *at = start, *last = start, *after_newline = NULL;
    for (Character next; is(next = character_at(at, end), SPACE); at += next.size) {
        last = at;
        if (is_newline(*at)) after_newline = at + 1;
    }
    if (at == end) return end;
    if (after_newline) return after_newline;
    return last > start ? last : at;
}

/* The end of the piece that begins at `start`, or NULL if no UTF-8 character is there. */
INLINE const uint8_t *piece_end(const uint8_t *start, const uint8_t *end) {
    Character first = character_at(start, end);
    if (!first.size) return NULL;
    const uint8_t *at = start + first.size;
    if (first.class == LETTER) return skip(LETTER, SIZE_MAX, at, end);
    if (first.class == NUMBER) return skip(NUMBER, 2, at, end);

    unsigned contraction = *start == '\'' ? contraction_size(at, end) : 0;
    if (contraction) return at + contraction;
    Character second = character_at(at, end);
    if (is(second, LETTER) && !is_newline(*start)) return skip(LETTER, SIZE_MAX, at, end);
    if (first.class == SPACE && !(*start == ' ' && is(second, OTHER))) {
        return spaces_end(start, end);
    }
    at = skip(OTHER, SIZE_MAX, at, end);
    while (at < end && is_newline(*at)) at++;
    return at;
}
