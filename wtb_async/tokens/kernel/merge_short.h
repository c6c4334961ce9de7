/* Byte-pair merging joins the pair of lowest rank, leftmost first, until no pair joins. Each
   step waits for a table look-up, so short pieces are merged in batches, taking turns. */
#pragma once

#include "tables.h"

#define SHORT_PIECE_BYTES 15
#define BATCH_PIECES 32

/* A part is known by the place of its first byte, counted from 1. The places before and after
   the piece hold parts that never merge. */
typedef struct {
    int32_t offers[SHORT_PIECE_BYTES + 1]; /* a part merged with the next, then its place */
    uint32_t tokens[SHORT_PIECE_BYTES + 2];
    uint32_t places; /* a bit for each part */
} Merging;

#define NO_OFFER ((int32_t)NO_TOKEN << 4)

/* Reads SHORT_PIECE_BYTES at `piece`, whatever its size. */
INLINE void begin_merging(Merging *merging, const uint8_t *piece, unsigned size) {
    merging->offers[0] = merging->offers[SHORT_PIECE_BYTES] = NO_OFFER;
    for (unsigned at = 1; at < SHORT_PIECE_BYTES; at++) {
        merging->offers[at] =
            (two_byte_token(piece + at - 1) | (at < size ? 0 : NO_TOKEN)) << 4 | at;
    }
    for (unsigned at = 1; at <= SHORT_PIECE_BYTES; at++) {
        merging->tokens[at] = BYTE_TOKENS[piece[at - 1]];
    }
    merging->tokens[0] = merging->tokens[size + 1] = NO_TOKEN;
    merging->places = (4u << size) - 1;
}

INLINE int32_t best_offer(const Merging *merging) {
    int32_t best = NO_OFFER;
#pragma GCC unroll 1 /* left whole, the loop is vectorized */
    for (unsigned at = 0; at <= SHORT_PIECE_BYTES; at++) {
        best = merging->offers[at] < best ? merging->offers[at] : best;
    }
    return best;
}

INLINE void accept_offer(Merging *merging, int32_t offer) {
    uint32_t token = offer >> 4, at = offer & 15;
    uint32_t later = merging->places & ~1u << at;
    unsigned joined = __builtin_ctz(later), next = __builtin_ctz(later & (later - 1));
    unsigned previous = 31 - __builtin_clz(merging->places & ((1u << at) - 1));
    merging->places ^= 1u << joined;
    merging->tokens[at] = token;
    merging->offers[joined] = NO_OFFER;
    merging->offers[at] = merged(token, merging->tokens[next]) << 4 | at;
    merging->offers[previous] = merged(merging->tokens[previous], token) << 4 | previous;
}

INLINE void finish_merging(Merging *batch, size_t pieces) {
    Merging *unfinished[BATCH_PIECES];
    int32_t offers[BATCH_PIECES];
    for (size_t i = 0; i < pieces; i++) unfinished[i] = &batch[i];
    while (pieces) {
        size_t kept = 0;
        for (size_t i = 0; i < pieces; i++) {
            unfinished[kept] = unfinished[i];
            offers[kept] = best_offer(unfinished[i]);
            kept += offers[kept] < NO_OFFER;
        }
        pieces = kept;
        for (size_t i = 0; i < pieces; i++) accept_offer(unfinished[i], offers[i]);
    }
}

INLINE unsigned tokens_in(const Merging *merging) {
    return __builtin_popcount(merging->places) - 2;
}
