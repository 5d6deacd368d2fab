#version 460
// Filters level 0, and writes the picture in the form of a mean, for the resolve to show.

#include "denoise/step.glsl"
#include "layers.glsl"

const int RADIUS = 2, TAPS = 21;
#include "denoise/kernel.glsl"

layout(set = 0, binding = 3, rgba32f) uniform writeonly image2D denoised;

// Half a level of eight bits.
const float UNSEEN = 1.0 / 512.0;
// At a relative noise of FADING_NOISE, a pixel is about half raw. At FADED_NOISE it is wholly raw.
const float FADING_NOISE = 1e-3, FADED_NOISE = 3e-4;
// Past this, what noise is left is mostly at edges, of which the mean knows more than the network. So it fades sooner.
const float MANY_SAMPLES = 1024.0;
// Well below this noise, so long a mean is about as good as the network, and the average of the two is safer than either.
const float PLAIN_NOISE = 0.05;

float share_denoised_at(float noise) {
    float lateness = float(denoise.samples) / MANY_SAMPLES;
    float square = noise * noise, late_square = square / max(lateness, 1.0);
    float share = max(late_square - FADED_NOISE * FADED_NOISE, 0.0) / (late_square + FADING_NOISE * FADING_NOISE);
    float quietness = PLAIN_NOISE * PLAIN_NOISE / (square + PLAIN_NOISE * PLAIN_NOISE);
    return share * (1.0 - 0.5 * quietness * clamp(lateness - 1.0, 0.0, 1.0));
}

void main() {
    ivec2 pixel = own_place();
    if (any(lessThan(pixel, denoise.kept_from)) || any(greaterThanEqual(pixel, denoise.kept_to))) return;
    vec4 raw = values[index_of(RAW, pixel, denoise.size)], fields = values[index_of(UNFILTERED, pixel, denoise.size)];
    Unfiltered own = Unfiltered(fields.x != 0.0, fields.y, fields.z, fields.w);

    // The sketch gives the detail, and the samples give the light: it is scaled until it has, after filtering, what they have.
    vec4 filtered_raw, filtered_sketch;
    vec3 filtered_noise;
    filter_at(pixel, filtered_raw, filtered_sketch, filtered_noise);
    vec4 clean = values[index_of(SKETCH, pixel, denoise.size)] / (filtered_sketch + 1e-20) * filtered_raw;
    // Kernels that suit the light would blur the model's outline, so the network may keep the backdrop's raw share.
    float backdrop_trust = clamp(from_halves(results[index_of(TRUST_PLANE, pixel, denoise.size)]).w, -10.0, 10.0);
    clean.a = mix(raw.a, clean.a, 1.0 / (1.0 + exp(-backdrop_trust)));
    // A mean at the very end of what floats can hold may overflow here.
    clean = mix(raw, clean, lessThan(abs(clean), vec4(1e37)));

    // What is wholly clear or wholly opaque stays exactly so, and where there is no model there is none of its light.
    if (raw.a == 0.0 || raw.a == 1.0) clean.a = mix(raw.a, clean.a, clamp(abs(clean.a - raw.a) / UNSEEN - 1.0, 0.0, 1.0));
    if (own.most_model == 0.0) clean.rgb = raw.rgb;

    // A pixel's own samples may all have missed the light, and so agree. Hence the noise is that of all the pixels which it
    // was made from. The noise at an emitter's edge is no sign that a black pixel beside it has missed anything.
    float noise = (own.is_black ? filtered_noise.y : filtered_noise.x) / max(filtered_noise.z, 1e-20);
    float share_denoised = share_denoised_at(noise);
    ivec2 place = denoise.tile_origin + pixel;
    imageStore(denoised, place, vec4(raw.rgb + share_denoised * (clean.rgb - raw.rgb), 0));
    if (denoise.has_backdrop) {
        // The fields of `Coverage` in ../backdrop.glsl. The clean share of the backdrop has the shadow in it.
        vec4 before = vec4(own.raw_model, own.raw_backdrop, own.raw_backdrop - raw.a, 0), after = vec4(own.most_model, clean.a, 0, 0);
        imageStore(denoised, in_second_layer(place, denoise.picture_size), before + share_denoised * (after - before));
    }
}
