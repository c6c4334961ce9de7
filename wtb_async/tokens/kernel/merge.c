#include "merge.h"

#include <stdlib.h>

#define WINDOW_BYTES 512

INLINE uint32_t lower(uint32_t a, uint32_t b) { return a < b ? a : b; }

/* A part is known by the place of its first byte, counted from 1. The places before and after
   the piece hold parts that never merge. */
unsigned merge_small(const uint8_t *piece, unsigned size) {
    uint32_t tokens[SMALL_PIECE_BYTES + 2];
    uint32_t offers[SMALL_PIECE_BYTES + 2]; /* a part merged with the next, then its place */
    tokens[0] = tokens[size + 1] = NO_TOKEN;
    for (unsigned at = 1; at <= size; at++) tokens[at] = BYTE_TOKENS[piece[at - 1]];
    for (unsigned at = 1; at < size; at++) offers[at] = two_byte_token(piece + at - 1) << 8 | at;

    uint64_t parts = ((uint64_t)4 << size) - 1;
    for (unsigned count = size;; count--) {
        uint32_t best = UINT32_MAX;
        for (unsigned at = 1; at < size; at++) best = lower(best, offers[at]);
        uint32_t token = best >> 8, at = best & 0xFF;
        if (token >= NO_TOKEN) return count;

        uint64_t later = parts & ~(uint64_t)1 << at;
        unsigned joined = __builtin_ctzll(later), next = __builtin_ctzll(later & (later - 1));
        unsigned previous = 63 - __builtin_clzll(parts & (((uint64_t)1 << at) - 1));
        parts ^= (uint64_t)1 << joined;
        tokens[at] = token;
        offers[joined] = UINT32_MAX;
        offers[at] = merged(token, tokens[next]) << 8 | at;
        offers[previous] = merged(tokens[previous], token) << 8 | previous;
    }
}

typedef struct {
    uint32_t token;
    uint8_t size, previous_size; /* the longest token has 128 bytes */
} Part;

/* Offers are the leaves of a tree in which each node holds the lower of its children. */
INLINE void set_offer(uint64_t *tree, size_t leaves, size_t at, uint32_t token) {
    uint64_t offer = (uint64_t)token << 32 | at;
    for (size_t node = leaves + at; node; node /= 2) {
        tree[node] = offer;
        offer = tree[node ^ 1] < offer ? tree[node ^ 1] : offer;
    }
}

/* Writes the size of each token of `bytes` and returns their number, or 0 if memory runs out. */
static size_t merge_window(const uint8_t *bytes, size_t size, uint8_t *token_sizes) {
    uint64_t *tree = calloc(size + 1, 2 * sizeof(uint64_t) + sizeof(Part));
    if (!tree) return 0;
    Part *parts = (Part *)(tree + 2 * size);
    for (size_t at = 0; at < size; at++) {
        parts[at] = (Part){BYTE_TOKENS[bytes[at]], 1, 1};
        tree[size + at] = (uint64_t)(at + 1 < size ? two_byte_token(bytes + at) : NO_TOKEN) << 32 | at;
    }
    parts[size].token = NO_TOKEN;
    for (size_t node = size - 1; node; node--) {
        tree[node] = tree[2 * node] < tree[2 * node + 1] ? tree[2 * node] : tree[2 * node + 1];
    }

    for (uint32_t token; (token = tree[1] >> 32) != NO_TOKEN;) {
        size_t at = (uint32_t)tree[1], joined = at + parts[at].size;
        size_t next = joined + parts[joined].size;
        parts[at].token = token;
        parts[at].size = parts[next].previous_size = next - at;
        set_offer(tree, size, joined, NO_TOKEN);
        set_offer(tree, size, at, merged(token, parts[next].token));
        if (at) {
            size_t previous = at - parts[at].previous_size;
            set_offer(tree, size, previous, merged(parts[previous].token, token));
        }
    }

    size_t count = 0;
    for (size_t at = 0; at < size; at += parts[at].size) token_sizes[count++] = parts[at].size;
    free(tree);
    return count;
}

/* Tokens are the right ones for a text if each two neighbours are the right ones for their own
   bytes. So each window starts a few tokens back, and if the first of them comes out as before,
   all those before it stand. If not, it starts further back. A change travels left only through
   ever higher ranks, so the vocabulary bounds how far, whatever the size of the piece. */
size_t merge_large(const uint8_t *piece, size_t size) {
    uint8_t *token_sizes = malloc(size);
    if (!token_sizes) return 0;
    size_t count = 0;
    for (size_t done = 0; done < size;) {
        size_t start = done, added;
        done += size - done < WINDOW_BYTES ? size - done : WINDOW_BYTES;
        for (size_t back = 2;; back *= 2) {
            for (size_t i = 0; i < back && count; i++) start -= token_sizes[--count];
            uint8_t first_size = count ? token_sizes[count] : 0;
            added = merge_window(piece + start, done - start, token_sizes + count);
            if (!added || !count || token_sizes[count] == first_size) break;
        }
        count = added ? count + added : 0;
        if (!count) break;
    }
    free(token_sizes);
    return count;
}
