#version 460
// A whole path tracer: two matte spheres on a matte floor, lit by the sky. Each dispatch adds one sample
// to every pixel's mean, and writes the mean's colours for the blit.

layout(local_size_x = 8, local_size_y = 8) in;

// `readonly` and `writeonly` also tell the validation layer which hazards to look for.
layout(binding = 0, rgba32f) uniform readonly image2D old_mean;
layout(binding = 1, rgba32f) uniform writeonly image2D new_mean;
layout(binding = 2, rgba32f) uniform writeonly image2D display;

layout(push_constant) uniform Constants {
    uint samples;      // already in the old mean
    bool encode_srgb;  // false if the blit will do it
};

const float PI = 3.14159265, FAR = 1e30;
const vec4 LARGE = vec4(-0.45, 0, -0.4, 0.5), SMALL = vec4(0.5, -0.2, -0.1, 0.3);  // centre and radius

// The PCG hash, as Jarzynski and Olano give it in "Hash Functions for GPU Rendering" (2020).
uint hash(uint x) {
    x = x * 747796405u + 2891336453u;
    x = ((x >> ((x >> 28) + 4)) ^ x) * 277803737u;
    return (x >> 22) ^ x;
}

uint random_state;

// From 0 up to 1.
float random() {
    random_state = hash(random_state);
    return float(random_state >> 8) / 16777216.0;
}

// The distance along the ray to the sphere's outside, or FAR.
float hit_sphere(vec3 origin, vec3 direction, vec4 sphere) {
    vec3 to_centre = sphere.xyz - origin;
    float ahead = dot(to_centre, direction);
    float discriminant = ahead * ahead - dot(to_centre, to_centre) + sphere.w * sphere.w;
    return discriminant > 0.0 && ahead > sqrt(discriminant) ? ahead - sqrt(discriminant) : FAR;
}

// The light that arrives along the ray, estimated by following one random path backwards.
vec3 radiance(vec3 origin, vec3 direction) {
    vec3 throughput = vec3(1);  // how much of the sky's light survives the bounces so far
    for (int segment = 0; segment < 3; segment++) {
        float to_large = hit_sphere(origin, direction, LARGE), to_small = hit_sphere(origin, direction, SMALL);
        float to_floor = direction.y < -1e-6 ? (-0.5 - origin.y) / direction.y : FAR;
        float t = min(min(to_large, to_small), to_floor);
        if (t == FAR) return throughput * (0.3 + 0.7 * max(direction.y, 0.0));

        origin += t * direction;
        vec3 normal = t == to_large ? normalize(origin - LARGE.xyz) : t == to_small ? normalize(origin - SMALL.xyz) : vec3(0, 1, 0);
        throughput *= t == to_large ? 0.85 : t == to_small ? 0.3 : 0.55;

        // The normal plus a random point on the unit sphere: a direction as a matte surface would choose it.
        float z = 1.0 - 2.0 * random(), angle = 2.0 * PI * random() - PI;
        direction = normalize(normal + 0.9999 * vec3(sqrt(max(1.0 - z * z, 0.0)) * vec2(cos(angle), sin(angle)), z));
    }
    return vec3(0);
}

vec3 to_srgb(vec3 linear) {
    return mix(12.92 * linear, 1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055, greaterThan(linear, vec3(0.0031308)));
}

void main() {
    // Workgroups cover the picture in squares, so those at its edge reach past it.
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(new_mean);
    if (pixel.x >= size.x || pixel.y >= size.y) return;

    random_state = hash(hash(hash(samples) + pixel.x) + pixel.y);
    vec2 on_film = (2.0 * (vec2(pixel) + vec2(random(), random())) - vec2(size)) / float(size.y);
    vec3 light = radiance(vec3(0, 0.3, 1.5), normalize(vec3(on_film.x, -on_film.y, -1.7)));

    // The exact mean: the new sample's weight shrinks as the samples add up. An empty image may hold
    // anything, even NaN, so the first sample does not read it.
    vec3 mean = samples == 0 ? vec3(0) : imageLoad(old_mean, pixel).rgb;
    mean += (light - mean) / float(samples + 1);
    imageStore(new_mean, pixel, vec4(mean, 1));

    // The mean itself stays linear, or the next sample would be averaged wrongly.
    imageStore(display, pixel, vec4(encode_srgb ? to_srgb(mean) : mean, 1));
}
