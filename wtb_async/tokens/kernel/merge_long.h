/* Byte-pair merging of a piece of any size, in linear time. */
#pragma once

#include <stdlib.h>

#include "tables.h"

#define WINDOW_BYTES 512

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
        tree[size + at] =
            (uint64_t)(at + 1 < size ? two_byte_token(bytes + at) : NO_TOKEN) << 32 | at;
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
   ever higher ranks, so the vocabulary bounds how far, whatever the size of the piece.
   Returns 0 if memory runs out. */
static size_t merge_long(const uint8_t *piece, size_t size) {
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
