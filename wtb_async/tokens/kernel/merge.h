/* Byte-pair merging: join the pair of lowest rank, leftmost first, until no pair joins. */
#pragma once

#include "tables.h"

#define SMALL_PIECE_BYTES 32

/* For a piece of 1 to SMALL_PIECE_BYTES bytes. */
unsigned merge_small(const uint8_t *piece, unsigned size);

/* For a piece of any size, in linear time. Returns 0 if memory runs out. */
size_t merge_large(const uint8_t *piece, size_t size);
