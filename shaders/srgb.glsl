// The sRGB curve itself. A plain power of 2.2 is up to nine levels off in the dark.

vec3 to_srgb(vec3 linear) {
    linear = clamp(linear, 0.0, 1.0);
    return mix(12.92 * linear, 1.055 * pow(max(linear, 0.003), vec3(1.0 / 2.4)) - 0.055, greaterThan(linear, vec3(0.0031308)));
}

vec3 from_srgb(vec3 encoded) {
    return mix(encoded / 12.92, pow((max(encoded, 0.0) + 0.055) / 1.055, vec3(2.4)), greaterThan(encoded, vec3(0.04045)));
}
