/* The counts of recent pieces, in a fixed amount of memory. Every hit compares the whole piece,
   so a collision costs time and never a wrong count. All zeros is an empty cache. */
#pragma once

#include "merge.h"

#define SHORT_PIECE_BYTES 15
#define SHORT_KEY_BYTES 16
#define SHORT_SLOT_BITS 17
#define LONG_PIECE_BYTES 1024
#define LONG_SLOT_BITS 14
#define LONG_STORE_BYTES (384 * 1024)

/* The piece, padded with zeros. The last byte holds its size, and above that its count. */
typedef struct {
    uint64_t low, high;
} ShortEntry;

typedef struct {
    uint32_t offset; /* in `long_store` */
    uint16_t size, count;
} LongEntry;

typedef struct Cache {
    ShortEntry short_entries[1 << SHORT_SLOT_BITS];
    LongEntry long_entries[1 << LONG_SLOT_BITS];
    uint8_t long_store[LONG_STORE_BYTES];
    size_t long_store_used;
    bool out_of_memory;
    struct Cache *next_idle;
} Cache;

/* Reads SHORT_KEY_BYTES at `piece`, whatever its size. */
INLINE size_t count_short(Cache *cache, const uint8_t *piece, size_t size) {
    static const uint8_t ONES_THEN_ZEROS[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ONES_THEN_ZEROS + 16 - size;
    uint64_t low = load_word(piece) & load_word(mask);
    uint64_t high = (load_word(piece + 8) & load_word(mask + 8)) | (uint64_t)size << 56;
    uint64_t hash = (low ^ high * 0xC2B2AE3D27D4EB4Fu) * 0x9E3779B97F4A7C15u;
    ShortEntry *entry = &cache->short_entries[hash >> (64 - SHORT_SLOT_BITS)];
    if (__builtin_expect(((entry->low ^ low) | (entry->high ^ high) << 4) != 0, false)) {
        *entry = (ShortEntry){low, high | (uint64_t)merge_small(piece, size) << 60};
    }
    return entry->high >> 60;
}

static size_t count_uncached(Cache *cache, const uint8_t *piece, size_t size) {
    size_t count = size <= SMALL_PIECE_BYTES ? merge_small(piece, size) : merge_large(piece, size);
    cache->out_of_memory |= !count;
    return count;
}

/* For pieces longer than SHORT_PIECE_BYTES. */
static size_t count_long(Cache *cache, const uint8_t *piece, size_t size) {
    if (size > LONG_PIECE_BYTES) return count_uncached(cache, piece, size);
    uint64_t hash = load_word(piece + size - 8) + size;
    for (size_t at = 0; at + 8 < size; at += 8) {
        hash = (hash ^ hash >> 32) * 0xC2B2AE3D27D4EB4Fu + load_word(piece + at);
    }
    LongEntry *entry = &cache->long_entries[hash * 0x9E3779B97F4A7C15u >> (64 - LONG_SLOT_BITS)];
    if (entry->size == size && !memcmp(cache->long_store + entry->offset, piece, size)) {
        return entry->count;
    }

    size_t count = count_uncached(cache, piece, size);
    if (!count) return 0;
    if (cache->long_store_used + size > LONG_STORE_BYTES) {
        memset(cache->long_entries, 0, sizeof cache->long_entries);
        cache->long_store_used = 0;
    }
    *entry = (LongEntry){cache->long_store_used, size, count};
    memcpy(cache->long_store + entry->offset, piece, size);
    cache->long_store_used += size;
    return count;
}
