// A trace that averages something other than light. The file that includes this defines `first_hit`.

// The order is that of `Quantity` in src/shaders/interface.rs.
const uint NORMAL = 1, ALBEDO = 2, RANDOM = 3, PICK = 4;
layout(constant_id = 4) const uint QUANTITY = NORMAL;

struct FirstHit {
    float distance;
    vec3 normal;
    vec3 albedo;
    uint part;  // the number of the object or the material
};

bool first_hit(Ray ray, out FirstHit hit);

vec3 take_sample(uvec2 pixel, uint index) {
    seed_random(pixel, index, trace.seed);
    if (QUANTITY == RANDOM) {
        vec2 first_two = random2();
        return vec3(first_two, random2().x);
    }
    FirstHit hit;
    if (!first_hit(camera_ray(vec2(pixel) + jitter(index)), hit)) return vec3(0);
    if (QUANTITY == NORMAL) return 0.5 * hit.normal + 0.5;
    if (QUANTITY == ALBEDO) return hit.albedo;
    return vec3(hit.distance, hit.part + 1, 0);
}

// The host asks for one sample a dispatch.
void main() {
    uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, trace.size))) return;
    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel));
    Samples samples = NO_SAMPLES;
    add_sample(samples, take_sample(pixel, trace.first_sample), trace.first_sample);
    count_rejected(1 - samples.usable);
    imageStore(next_mean, ivec2(pixel), add_to_mean(mean, trace.samples_held, samples.sum, 1));
}
