// Owen-scrambled Sobol points, after Brent Burley, "Practical Hash-based Owen Scrambling" (2020).
// Every pair of dimensions uses the first two of Sobol's, in an order and a scrambling of its own.

// A permutation in which each bit depends only on lower ones: Owen scrambling, on reversed bits.
// The form is Laine and Karras's; the constants are Nathan Vegdahl's.
uint scramble_reversed(uint bits, uint seed) {
    bits ^= bits * 0x3D20ADEAu;
    bits = (bits + seed) * ((seed >> 16) | 1u);
    bits ^= bits * 0x05526C56u;
    return bits ^ (bits * 0x53A22864u);
}

uvec2 scrambled_sobol(uint index, uint seed) {
    uint x = bitfieldReverse(scramble_reversed(bitfieldReverse(index), seed));
    // The second dimension's matrix is Pascal's triangle modulo 2, which factors into five steps.
    uint y = x ^ (x >> 16);
    y ^= (y >> 8) & 0x00FF00FFu;
    y ^= (y >> 4) & 0x0F0F0F0Fu;
    y ^= (y >> 2) & 0x33333333u;
    y ^= (y >> 1) & 0x55555555u;
    uint seed_x = absorb(seed, 1u), seed_y = absorb(seed_x, 2u);
    return bitfieldReverse(uvec2(scramble_reversed(x, seed_x), scramble_reversed(y, seed_y)));
}
