// Which pixels show the model, so that empty background cannot dilute the noise estimate.
// The mark is the last bit of the mean's alpha, and so is saved and restored with it.

bool shows_subject(vec4 mean) {
    return (floatBitsToUint(mean.a) & 1u) != 0;
}

vec4 marked(vec4 mean, bool is_subject) {
    // A device may flush the very smallest floats to zero, mark and all.
    if (is_subject && abs(mean.a) < 1e-30) mean.a = 1e-30;
    return vec4(mean.rgb, uintBitsToFloat((floatBitsToUint(mean.a) & ~1u) | uint(is_subject)));
}
