// Random numbers that depend only on the pixel, the sample's index and the seed. Nothing carries over
// between frames, so a run repeats exactly, however its samples are split into frames.

layout(constant_id = 0) const bool SOBOL = false;

// xxHash32, by Yann Collet, for an input of three words.
const uint PRIME2 = 2246822519u, PRIME3 = 3266489917u, PRIME4 = 668265263u, PRIME5 = 374761393u;
const uint GOLDEN = 0x9E3779B9u;  // 2^32 over the golden ratio

uint absorb(uint hash, uint word) {
    hash += word * PRIME3;
    return ((hash << 17) | (hash >> 15)) * PRIME4;
}

uint avalanche(uint hash) {
    hash = (hash ^ (hash >> 15)) * PRIME2;
    hash = (hash ^ (hash >> 13)) * PRIME3;
    return hash ^ (hash >> 16);
}

uint xxhash32(uvec3 words, uint seed) {
    return avalanche(absorb(absorb(absorb(seed + PRIME5 + 12u, words.x), words.y), words.z));
}

#include "sobol.glsl"

uint random_state;
uint random_index;
uint plain_state;

void seed_random(uvec2 pixel, uint index, uint seed) {
    // Sobol points are spread evenly over a pixel's samples, so the samples share a stream. Even and
    // odd ones get a stream each, which keeps the two halves independent for the noise estimate.
    random_state = xxhash32(uvec3(pixel, SOBOL ? index & 1u : index), seed);
    random_index = index >> 1;
    plain_state = absorb(random_state, index);
}

// Plain random bits, from a stream of their own. A pixel's paths draw very different numbers of these,
// which would put Sobol's dimensions out of step.
uint random_bits() {
    return plain_state = avalanche(plain_state + GOLDEN);
}

// The top 23 bits as a float in [0, 1). Converting all 32 could round up to 1.
vec2 unit_floats(uvec2 bits) {
    return uintBitsToFloat((bits >> 9) | 0x3F800000u) - 1.0;
}

// The next point in the unit square.
vec2 random2() {
    uint hash = random_state;
    random_state = avalanche(hash + GOLDEN);
    // One hash gives both coordinates: it picks one of 2^32 points of a lattice that fills the square.
    return unit_floats(SOBOL ? scrambled_sobol(random_index, hash) : uvec2(hash, hash * GOLDEN));
}

// A uniform point on the unit sphere.
vec3 on_sphere(vec2 u) {
    float z = 1.0 - 2.0 * u.x, angle = 2.0 * PI * u.y - PI;
    return vec3(sqrt(abs(1.0 - z * z)) * vec2(cos(angle), sin(angle)), z);
}

// A direction around the normal, with the density cosine / PI: the normal plus a point on the unit
// sphere. The sphere is shrunk by a hair so that the sum cannot be zero.
vec3 cosine_weighted(vec3 normal, vec2 u) {
    return normalize(normal + 0.9999 * on_sphere(u));
}
