// Adds finished paths to a pixel's mean, and to its coverage if there is a backdrop.

#include "layers.glsl"
#include "subject.glsl"

struct PixelSamples {
    Samples light;
    vec4 coverage;  // the sums of the fields of `Coverage` in backdrop.glsl
    bool shows_model;
};

const PixelSamples NO_PIXEL_SAMPLES = PixelSamples(NO_SAMPLES, vec4(0), false);

void add_path(inout PixelSamples samples, Path finished, uint index) {
    float shadow = shadow_on_floor(finished);
    vec3 light = light_of(finished, shadow);
    if (BACKDROP && is_finite(light)) {
        float shaded = finished.backdrop * shadow;
        samples.coverage += vec4(finished.has_met_model, finished.backdrop, shaded, noise_term(vec3(finished.backdrop - shaded), index));
    }
    add_sample(samples.light, light, index);
    samples.shows_model = samples.shows_model || finished.has_met_model;
}

void store(uvec2 pixel, vec4 mean, PixelSamples samples, uint count) {
    // This includes any that were left undone because the driver cut a loop short.
    count_rejected(count - samples.light.usable);
    vec4 next = add_to_mean(mean, trace.samples_held, samples.light.sum, count);
    imageStore(next_mean, ivec2(pixel), marked(next, samples.shows_model || shows_subject(mean)));
    if (BACKDROP) {
        ivec2 place = in_second_layer(ivec2(pixel), trace.size);
        vec4 coverage = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, place);
        imageStore(next_mean, place, add_to_mean(coverage, trace.samples_held, samples.coverage, count));
    }
}
