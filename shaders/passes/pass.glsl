// A trace that averages something other than light. The file that includes this defines `first_hit`.

#include "layers.glsl"
#include "shape.glsl"

// The order is that of `Quantity` in src/shaders/interface.rs.
const uint NORMAL = 1, ALBEDO = 2, RANDOM = 3, PICK = 4, SURFACE = 5, GUIDE = 6, SHAPE = 7, AUXILIARY = 8;
layout(constant_id = 4) const uint QUANTITY = NORMAL;

struct FirstHit {
    float distance;
    uint part;    // the number of the object or the material
    vec3 normal;  // these two are of what is seen in smooth glass or a mirror, if that is what was hit
    vec3 albedo;
    float steady_angle;  // these two are for SHAPE
    bool glows;
};

// For AUXILIARY: the brightness of the emitters or the sky that the ray sees, through smooth glass and mirrors too.
float glow;

bool first_hit(Ray ray, out FirstHit hit);

// The first sample goes through the centre of the lens too, since it alone gives the depth.
Ray ray_for(uvec2 pixel, uint index) {
    vec2 position = vec2(pixel) + jitter(index);
    Ray ray = camera_ray(position);
    if (index > 0 || trace.orthographic != 0) return ray;
    return Ray(trace.eye, normalize(trace.corner + position.x * trace.right + position.y * trace.down));
}

// SURFACE has the albedo here, and in `second` the normal and the depth. AUXILIARY has the nearness instead, which is
// 1 over the depth: it can be averaged, and changes evenly across a plane. SHAPE has only `second`.
vec3 take_sample(uvec2 pixel, uint index, out vec4 second) {
    seed_random(pixel, index, trace.seed);
    second = QUANTITY == SHAPE ? pack_shape(NO_SHAPE) : vec4(0, 0, 0, QUANTITY == AUXILIARY ? 0.0 : NO_DEPTH);
    glow = 0.0;
    if (QUANTITY == RANDOM) {
        vec2 first_two = random2();
        return vec3(first_two, random2().x);
    }
    FirstHit hit;
    Ray ray = ray_for(pixel, index);
    if (!first_hit(ray, hit)) return vec3(0);
    second = vec4(hit.normal, hit.distance * dot(ray.direction, cross(normalize(trace.right), normalize(trace.down))));
    if (QUANTITY == SHAPE) second = pack_shape(Shape(hit.normal, second.w, hit.steady_angle, hit.glows));
    if (QUANTITY == AUXILIARY) second.w = 1.0 / max(abs(second.w), 1e-20);
    if (QUANTITY == NORMAL) return 0.5 * hit.normal + 0.5;
    return QUANTITY == PICK ? vec3(hit.distance, hit.part + 1, 0) : hit.albedo;
}

// The host asks for one sample a dispatch.
void main() {
    uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, trace.size))) return;
    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel)), second;
    Samples samples = NO_SAMPLES;
    add_sample(samples, take_sample(pixel, trace.first_sample, second), trace.first_sample);
    count_rejected(1 - samples.usable);
    if (QUANTITY == AUXILIARY) samples.sum.a = is_finite(vec3(glow)) ? glow : 0.0;
    imageStore(next_mean, ivec2(pixel), QUANTITY == SHAPE ? second : add_to_mean(mean, trace.samples_held, samples.sum, 1));
    if (QUANTITY != SURFACE && QUANTITY != AUXILIARY) return;

    ivec2 place = in_second_layer(ivec2(pixel), trace.size);
    if (!is_finite(second.xyz)) second.xyz = vec3(0);
    if (trace.samples_held > 0) {
        // Depth is not averaged: between a near thing and a far one there is nothing.
        vec4 held = imageLoad(newest_mean, place);
        second = add_to_mean(held, trace.samples_held, second, 1);
        if (QUANTITY == SURFACE) second.w = held.w;
    }
    imageStore(next_mean, place, second);
}
