// Reads the noise estimate out of a pixel of the mean. docs/sampling.md derives it.

float brightness(vec3 colour) {
    return (colour.r + colour.g + colour.b) / 3.0;
}

// The square of the pixel's error over the square of its value. `dark` keeps black pixels from counting
// for everything.
float relative_squared_error(vec4 mean, uint samples, float dark) {
    float value = brightness(mean.rgb);
    // With an odd count, one even sample has no partner to cancel it.
    float error = mean.a - float(samples & 1u) * value / float(samples);
    // The product of the two halves estimates the true square. The mean's own square would hide a
    // pixel in which only one lucky sample has found the light.
    float square = max((value + error) * (value - error), 0.0);
    return error * error / max(square + dark * dark, 1e-36);
}
