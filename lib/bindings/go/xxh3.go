// SPDX-License-Identifier: MIT

package wattr

import (
	"encoding/binary"
	"math/bits"
)

// XXH3 with 64 bits, no seed and the default secret, for the lengths that a label can have.

const (
	prime32a = 0x9e3779b1
	prime32b = 0x85ebca77
	prime32c = 0xc2b2ae3d
	prime64a = 0x9e3779b185ebca87
	prime64b = 0xc2b2ae3d27d4eb4f
	prime64c = 0x165667b19e3779f9
	prime64d = 0x85ebca77c2b2ae63
	prime64e = 0x27d4eb2f165667c5
)

var secret = []byte("" +
	"\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe\x7c\x01\x81\x2c\xf7\x21\xad\x1c" +
	"\xde\xd4\x6d\xe9\x83\x90\x97\xdb\x72\x40\xa4\xa4\xb7\xb3\x67\x1f" +
	"\xcb\x79\xe6\x4e\xcc\xc0\xe5\x78\x82\x5a\xd0\x7d\xcc\xff\x72\x21" +
	"\xb8\x08\x46\x74\xf7\x43\x24\x8e\xe0\x35\x90\xe6\x81\x3a\x26\x4c" +
	"\x3c\x28\x52\xbb\x91\xc3\x00\xcb\x88\xd0\x65\x8b\x1b\x53\x2e\xa3" +
	"\x71\x64\x48\x97\xa2\x0d\xf9\x4e\x38\x19\xef\x46\xa9\xde\xac\xd8" +
	"\xa8\xfa\x76\x3f\xe3\x9c\x34\x3f\xf9\xdc\xbb\xc7\xc7\x0b\x4f\x1d" +
	"\x8a\x51\xe0\x4b\xcd\xb4\x59\x31\xc8\x9f\x7e\xc9\xd9\x78\x73\x64" +
	"\xea\xc5\xac\x83\x34\xd3\xeb\xc3\xc5\x81\xa0\xff\xfa\x13\x63\xeb" +
	"\x17\x0d\xdd\x51\xb7\xf0\xda\x49\xd3\x16\x55\x26\x29\xd4\x68\x9e" +
	"\x2b\x16\xbe\x58\x7d\x47\xa1\xfc\x8f\xf8\xb8\xd1\x7a\xd0\x31\xce" +
	"\x45\xcb\x3a\x8f\x95\x16\x04\x28\xaf\xd7\xfb\xca\xbb\x4b\x40\x7e")

// xxh3 takes 9 to 1,024 bytes. Shorter and longer inputs need steps that are left out.
func xxh3(input []byte) uint64 {
	var sum uint64
	switch {
	case len(input) <= 16:
		sum = sumUpTo16(input)
	case len(input) <= 128:
		sum = sumUpTo128(input)
	case len(input) <= 240:
		sum = sumUpTo240(input)
	default:
		sum = sumStripes(input)
	}
	return avalanche(sum)
}

func word(bytes []byte, at int) uint64 {
	return binary.LittleEndian.Uint64(bytes[at:])
}

func foldedProduct(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func avalanche(x uint64) uint64 {
	x = (x ^ x>>37) * 0x165667919e3779f9
	return x ^ x>>32
}

// mix combines 16 bytes of the input with 16 of the secret.
func mix(input []byte, at, secretAt int) uint64 {
	return foldedProduct(word(input, at)^word(secret, secretAt),
		word(input, at+8)^word(secret, secretAt+8))
}

func sumUpTo16(input []byte) uint64 {
	first := word(input, 0) ^ word(secret, 24) ^ word(secret, 32)
	last := word(input, len(input)-8) ^ word(secret, 40) ^ word(secret, 48)
	return uint64(len(input)) + bits.ReverseBytes64(first) + last + foldedProduct(first, last)
}

// sumUpTo128 works from both ends toward the middle.
func sumUpTo128(input []byte) uint64 {
	sum := uint64(len(input)) * prime64a
	for i := 0; 32*i < len(input); i++ {
		sum += mix(input, 16*i, 32*i) + mix(input, len(input)-16*(i+1), 32*i+16)
	}
	return sum
}

func sumUpTo240(input []byte) uint64 {
	sum := uint64(len(input)) * prime64a
	for at := 0; at < 128; at += 16 {
		sum += mix(input, at, at)
	}
	sum = avalanche(sum)
	for at := 128; at+16 <= len(input); at += 16 {
		sum += mix(input, at, at-128+3)
	}
	return sum + mix(input, len(input)-16, 119)
}

// sumStripes takes 64 bytes at a time. The last stripe overlaps the one before it.
func sumStripes(input []byte) uint64 {
	lanes := [8]uint64{
		prime32c, prime64a, prime64b, prime64c, prime64d, prime32b, prime64e, prime32a,
	}
	addStripe := func(at, secretAt int) {
		for i := range lanes {
			data := word(input, at+8*i)
			keyed := data ^ word(secret, secretAt+8*i)
			lanes[i^1] += data
			lanes[i] += (keyed & 0xffffffff) * (keyed >> 32)
		}
	}
	for at := 0; at+64 < len(input); at += 64 {
		addStripe(at, at/8)
	}
	addStripe(len(input)-64, len(secret)-71)

	sum := uint64(len(input)) * prime64a
	for i := 0; i < len(lanes); i += 2 {
		sum += foldedProduct(lanes[i]^word(secret, 11+8*i), lanes[i+1]^word(secret, 19+8*i))
	}
	return sum
}
