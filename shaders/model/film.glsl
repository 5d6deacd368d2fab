// Adds finished paths to a pixel's mean, and to its coverage if there is a backdrop.
//
// They are added one at a time and in order. So not a bit of the mean depends on how the samples are split into
// dispatches, and the host is free to split them as is fastest.

#include "layers.glsl"
#include "subject.glsl"

// What a finished path has found.
struct PathResult {
    vec3 light;
    float backdrop;
    float shadow;
    bool has_met_model;
    bool is_whole;  // false if the driver cut a loop short
};

const PathResult CUT_SHORT = PathResult(vec3(0), 0.0, 0.0, false, false);

PathResult result_of(Path finished) {
    float shadow = shadow_on_floor(finished);
    return PathResult(light_of(finished, shadow), finished.backdrop, shadow, (finished.flags & MET_MODEL) != 0, true);
}

struct Film {
    vec4 mean;
    vec4 coverage;  // the fields of `Coverage` in backdrop.glsl
};

Film film_with(vec4 mean, uvec2 pixel) {
    bool has_coverage = BACKDROP && trace.samples_held > 0;
    return Film(mean, has_coverage ? imageLoad(newest_mean, in_second_layer(ivec2(pixel), trace.size)) : vec4(0));
}

void add_result(inout Film film, PathResult result, uint index) {
    uint held = trace.samples_held + index - trace.first_sample;
    Samples one = NO_SAMPLES;
    if (result.is_whole) add_sample(one, result.light, index);
    count_rejected(1 - one.usable);
    film.mean = marked(add_to_mean(film.mean, held, one.sum, 1), result.has_met_model || shows_subject(film.mean));
    if (BACKDROP) {
        float shaded = result.backdrop * result.shadow;
        vec4 coverage = vec4(result.has_met_model, result.backdrop, shaded, noise_term(vec3(result.backdrop - shaded), index));
        film.coverage = add_to_mean(film.coverage, held, one.usable > 0 ? coverage : vec4(0), 1);
    }
}

void store(uvec2 pixel, Film film) {
    imageStore(next_mean, ivec2(pixel), film.mean);
    if (BACKDROP) imageStore(next_mean, in_second_layer(ivec2(pixel), trace.size), film.coverage);
}
