// A model that stands before a backdrop. Its mean has the model's light alone, and a second layer says how
// much of the backdrop shows. So the backdrop is put in last, and no exposure or tone map touches it.

#include "layers.glsl"

struct Coverage {
    float model;     // the share of the pixel in which the camera meets the model
    float backdrop;  // the share of the backdrop that would show, through glass too, if the floor had no shadow
    float shadow;    // how much of that the shadow takes
    float noise;     // as the mean's alpha, for backdrop - shadow
};

const Coverage NO_BACKDROP = Coverage(1.0, 0.0, 0.0, 0.0);

Coverage coverage_at(ivec2 pixel, uvec2 size) {
    vec4 layer = imageLoad(newest_mean, in_second_layer(pixel, size));
    return Coverage(layer.x, layer.y, layer.z, layer.w);
}

// Light that the model throws on the floor can lift a shadow, but an unseen floor does not glow.
float backdrop_shown(Coverage coverage) {
    return clamp(coverage.backdrop - max(coverage.shadow, 0.0), 0.0, 1.0);
}

// The mean with a grey backdrop of this radiance in it, for the noise estimate.
vec4 with_grey_backdrop(vec4 mean, Coverage coverage, float radiance) {
    return mean + radiance * vec4(vec3(coverage.backdrop - coverage.shadow), coverage.noise);
}

const uint BACKDROP_NONE = 0, BACKDROP_COLOUR = 1, BACKDROP_CHEQUERS = 2, BACKDROP_ALPHA = 3;

// Puts the model's tone-mapped colour in front of a backdrop, or gives it straight alpha.
vec4 composite(uint kind, vec3 model_colour, Coverage coverage, vec3 backdrop, ivec2 pixel) {
    if (kind == BACKDROP_NONE) return vec4(model_colour, 1);
    vec3 premultiplied = min(model_colour, 1.0) * coverage.model;
    if (kind == BACKDROP_CHEQUERS) backdrop = vec3((pixel.x / 12 + pixel.y / 12) % 2 == 0 ? 0.8 : 0.55);
    if (kind != BACKDROP_ALPHA) return vec4(premultiplied + backdrop_shown(coverage) * backdrop, 1);
    // A straight colour cannot pass 1, so a highlight on clear glass needs some opacity to show at all.
    float alpha = max(max(1.0 - backdrop_shown(coverage), premultiplied.r), max(premultiplied.g, premultiplied.b));
    return alpha < 0.5 / 255.0 ? vec4(0) : vec4(premultiplied / alpha, alpha);
}
