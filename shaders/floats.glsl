// Two places where the mean has to look at a float's bits.

const uint EXPONENT_BITS = 0x7F800000u;

// A compiler may assume that no NaN or infinity exists. It then deletes isnan(), and any test of the bits that it
// can tell is the same. It cannot delete this one, which numbers from 2^127 up fail too. One bad channel spoils the sum.
bool is_finite(vec3 value) {
    return (floatBitsToUint(value.r + value.g + value.b) & EXPONENT_BITS) < 0x7F000000u;
}

// value + change, rounded up or down at random so that it is right on average.
//
// Late in a run a change is smaller than the mean's last bit. Plain rounding would drop all the small
// changes and keep the large ones. Adding up to half a bit of noise first takes that bias away.
vec4 add_with_dither(vec4 value, vec4 change, uint seed) {
    // The value's last bit is worth 2^-23 of this power of two.
    vec4 power_of_two = uintBitsToFloat(floatBitsToUint(value) & EXPONENT_BITS);
    float between_halves = float(int(avalanche(seed))) * exp2(-32.0);  // from -1/2 to 1/2
    // `precise` keeps the compiler from adding the dither to the value first, where it would be lost.
    precise vec4 sum = value + fma(power_of_two, vec4(between_halves * exp2(-23.0)), change);
    return sum;
}
