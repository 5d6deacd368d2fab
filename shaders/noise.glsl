// The noise estimate, which the mean keeps in its alpha. docs/sampling.md derives it.

float brightness(vec3 colour) {
    return (colour.r + colour.g + colour.b) * (1.0 / 3.0);
}

// The sample's brightness, negated for odd samples. The mean of this is half the difference between the
// even samples' mean and the odd ones', which is about as large as the error of the whole mean.
float noise_term(vec3 colour, uint index) {
    return index % 2 == 0 ? brightness(colour) : -brightness(colour);
}

// The square of the pixel's error over the square of its value. `dark` keeps black pixels from counting
// for everything.
float relative_squared_error(vec4 mean, uint samples, float dark) {
    float value = brightness(mean.rgb);
    // With an odd count, one even sample has no partner to cancel it.
    float error = mean.a - float(samples & 1u) * value / float(samples);
    // The product of the two halves estimates the true square. The mean's own square would hide a
    // pixel in which only a single sample has found the light.
    float square = max((value + error) * (value - error), 0.0);
    return error * error / max(square + dark * dark, 1e-36);
}
