// Tone maps: from unbounded linear light to linear values in [0, 1].

#include "srgb.glsl"

const uint TONEMAP_NONE = 0, TONEMAP_NEUTRAL = 1, TONEMAP_AGX = 2;

// Khronos PBR Neutral: colours keep their values up to a knee, then compress and fade to white.
vec3 pbr_neutral(vec3 colour) {
    const float FRESNEL = 0.04, KNEE = 0.8 - FRESNEL, FADE = 0.15;
    float low = min(colour.r, min(colour.g, colour.b));
    colour -= low < 2.0 * FRESNEL ? low - low * low / (4.0 * FRESNEL) : FRESNEL;
    float peak = max(colour.r, max(colour.g, colour.b));
    if (peak <= KNEE) return colour;
    float compressed = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    return mix(vec3(compressed), colour * (compressed / peak), 1.0 / (FADE * (peak - compressed) + 1.0));
}

// Troy Sobotka's AgX, with Benjamin Wrensch's polynomial fit of its contrast curve.
vec3 agx(vec3 colour) {
    const mat3 INSET = mat3(0.842479, 0.042328, 0.042376, 0.078434, 0.878469, 0.078434, 0.079224, 0.079166, 0.879143);
    const float DARKEST_EV = -12.47393, BRIGHTEST_EV = 4.026069;
    vec3 x = clamp((log2(max(INSET * colour, 1e-10)) - DARKEST_EV) / (BRIGHTEST_EV - DARKEST_EV), 0.0, 1.0);
    vec3 curve = (((((15.5 * x - 40.14) * x + 31.96) * x - 6.868) * x + 0.4298) * x + 0.1191) * x - 0.00232;
    return pow(max(inverse(INSET) * curve, 1e-10), vec3(2.2));
}

vec3 tone_map(uint kind, vec3 colour) {
    colour = clamp(colour, 0.0, 1e9);
    if (kind == TONEMAP_NEUTRAL) return pbr_neutral(colour);
    if (kind == TONEMAP_AGX) return agx(colour);
    return colour;
}
