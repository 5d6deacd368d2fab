// The running mean, in which every sample has an equal vote.

const uint EXPONENT_BITS = 0x7F800000u;

// A compiler may assume that no NaN exists and delete isnan(). It cannot delete a test of the bits.
// Any NaN or infinity among the three shows in their sum.
bool is_finite(vec3 value) {
    return (floatBitsToUint(value.r + value.g + value.b) & EXPONENT_BITS) != EXPONENT_BITS;
}

// Alpha averages the samples' brightness with alternating signs. That is half the difference between
// the even samples' mean and the odd ones', which is as large as the error of the whole mean.
vec4 with_noise_term(vec3 value, uint index) {
    float third = uintBitsToFloat(floatBitsToUint(1.0 / 3.0) | (index << 31));  // negative for odd indices
    return vec4(value, (value.r + value.g + value.b) * third);
}

// The mean of `held` samples and `count` more, whose total is `sum`. For one more sample this is
// mean + (x - mean) / (held + 1): the exact mean, because the weight shrinks as the samples add up.
vec4 add_to_mean(vec4 mean, uint held, vec4 sum, uint count) {
    vec4 change = (sum - float(count) * mean) / float(held + count);
    // Late in a run the change is smaller than the mean's last bit. Plain rounding would drop all the
    // small changes and keep the large ones. Up to half a bit of dither makes the rounding unbiased.
    vec4 power_of_two = uintBitsToFloat(floatBitsToUint(mean) & EXPONENT_BITS);
    float dither = float(int(avalanche(held))) * exp2(-32.0 - 23.0);
    precise vec4 next = mean + fma(power_of_two, vec4(dither), change);
    return next;
}
