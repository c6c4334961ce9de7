/* The counts of recent pieces, in a fixed amount of memory. Every hit compares the whole piece,
   so a collision costs time and never a wrong count. All zeros is an empty cache. */
#pragma once

#include "merge_long.h"
#include "merge_short.h"

#define SHORT_KEY_BYTES 16
#define SHORT_SLOT_BITS 18
#define LONG_PIECE_BYTES 1024
#define LONG_SLOT_BITS 16
#define LONG_STORE_BYTES (1500 * 1024) /* what is left of 6 MiB, three huge pages */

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
INLINE ShortEntry short_key(const uint8_t *piece, size_t size) {
    static const uint64_t ONES_THEN_ZEROS[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    const uint8_t *mask = (const uint8_t *)ONES_THEN_ZEROS + SHORT_KEY_BYTES - size;
    return (ShortEntry){load_word(piece) & load_word(mask),
                        (load_word(piece + 8) & load_word(mask + 8)) | (uint64_t)size << 56};
}

INLINE ShortEntry *short_slot(Cache *cache, ShortEntry key) {
    uint64_t hash = (key.low ^ key.high * 0xC2B2AE3D27D4EB4Fu) * 0x9E3779B97F4A7C15u;
    return &cache->short_entries[hash >> (64 - SHORT_SLOT_BITS)];
}

INLINE bool holds(const ShortEntry *slot, ShortEntry key) {
    return !((slot->low ^ key.low) | (slot->high ^ key.high) << 4);
}

INLINE size_t held_count(const ShortEntry *slot) { return slot->high >> 60; }

/* Counts and keeps up to BATCH_PIECES pieces. */
INLINE size_t learn_short(Cache *cache, const ShortEntry *keys, size_t pieces) {
    Merging batch[BATCH_PIECES];
    for (size_t i = 0; i < pieces; i++) {
        begin_merging(&batch[i], (const uint8_t *)&keys[i], keys[i].high >> 56);
    }
    finish_merging(batch, pieces);
    size_t total = 0;
    for (size_t i = 0; i < pieces; i++) {
        uint64_t count = tokens_in(&batch[i]);
        *short_slot(cache, keys[i]) = (ShortEntry){keys[i].low, keys[i].high | count << 60};
        total += count;
    }
    return total;
}

static size_t count_uncached(Cache *cache, const uint8_t *piece, size_t size) {
    size_t count = merge_long(piece, size);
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
