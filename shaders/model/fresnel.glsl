// How much light a boundary reflects: a bare one, and one under a thin film.

float schlick_weight(float cosine) {
    float x = clamp(1.0 - cosine, 0.0, 1.0);
    return x * x * x * x * x;
}

// Head on, between two media whose indices of refraction have this ratio.
vec3 f0_of(vec3 eta) {
    vec3 amplitude = (eta - 1.0) / (eta + 1.0);
    return amplitude * amplitude;
}

float f0_of(float eta) {
    return f0_of(vec3(eta)).x;
}

// Fresnel's equations for unpolarised light. `eta` is the far side's index of refraction over this side's.
float fresnel(float cosine, float eta) {
    float far_squared = 1.0 - (1.0 - cosine * cosine) / (eta * eta);
    if (far_squared <= 0.0) return 1.0;
    float far = sqrt(far_squared);
    vec2 amplitudes = vec2(cosine - eta * far, eta * cosine - far) / vec2(cosine + eta * far, eta * cosine + far);
    return 0.5 * dot(amplitudes, amplitudes);
}

// The share of a material's own glow that gets out through its clearcoat.
float through_coat(float clearcoat, float cosine) {
    return LAYERS ? 1.0 - clearcoat * mix(0.04, 1.0, schlick_weight(abs(cosine))) : 1.0;
}

// The colour of a cosine wave over the visible spectrum, for two rays whose paths differ by this many nanometres.
// The numbers are Belcour and Barla's four Gaussians for the CIE 1931 observer: the share of each in X, Y, Z
// and again X, its mean wave number, and its variance.
vec3 interference_colour(float path_difference, vec3 shift) {
    const vec4 SHARES = vec4(0.84659, 1.00022, 1.00112, 0.15387);
    const vec4 WAVE_NUMBERS = vec4(1.6810, 1.7953, 2.2084, 2.2399) * 1e-3, VARIANCES = vec4(4.3278, 9.3046, 6.6121, 4.5282) * 1e-9;
    const mat3 XYZ_TO_RGB = mat3(3.2404542, -0.9692660, 0.0556434, -1.5371385, 1.8760108, -0.2040259, -0.4985314, 0.0415560, 1.0572252);
    float phase = 2.0 * PI * path_difference;
    // Vulkan promises the cosine only from -PI to PI.
    vec4 angles = mod(WAVE_NUMBERS * phase + shift.xyzx + PI, 2.0 * PI) - PI;
    vec4 waves = SHARES * cos(angles) * exp(-VARIANCES * phase * phase);
    return XYZ_TO_RGB * (waves.xyz + vec3(waves.w, 0, 0));
}

// KHR_materials_iridescence, after Belcour and Barla, "A Practical Extension to Microfacet Theory for the
// Modeling of Varying Iridescence" (2017): Airy's sum of all the rays that bounce within the film.
vec3 film_reflectance(PackedMaterial material, float cosine, vec3 base_f0) {
    float film = material.iridescence_ior, inside = sqrt(max(1.0 - (1.0 - cosine * cosine) / (film * film), 0.0));
    vec3 base_amplitude = sqrt(min(base_f0, 0.9999)), base = (1.0 + base_amplitude) / (1.0 - base_amplitude);
    float top = mix(f0_of(film), 1.0, schlick_weight(cosine)), entering = 1.0 - top;
    vec3 bottom = mix(f0_of(base / film), vec3(1), schlick_weight(inside));

    // A reflection off a thinner medium turns the wave over.
    vec3 shift = PI * step(film, base), round_trip = clamp(top * bottom, 1e-5, 0.9999);
    vec3 from_within = entering * entering * bottom / (1.0 - round_trip);
    vec3 sum = top + from_within, amplitude = 2.0 * (from_within - entering);
    for (float order = 1.0; order <= 2.0; order++) {
        amplitude *= sqrt(round_trip);
        sum += amplitude * interference_colour(order * 2.0 * film * material.iridescence_thickness * inside, order * shift);
    }
    return clamp(sum, 0.0, 1.0);
}
