// A whole path tracer: two matte spheres on a matte floor, lit by the sky.

struct Sphere {
    vec3 centre;
    float radius;
    vec3 albedo;
};

layout(set = 1, binding = 0) uniform Spheres {
    Sphere large;
    Sphere small;
    vec3 floor_albedo;
    float sky_strength;
} scene;

layout(constant_id = 3) const uint DEPTH = 3;  // segments in a path, the camera's included
const float FLOOR_HEIGHT = -0.5;

// The distance to the sphere, or FAR. Its inside is not drawn, so a ray that leaves it cannot hit it.
float hit_sphere(Ray ray, Sphere sphere) {
    vec3 to_centre = sphere.centre - ray.origin;
    float ahead = dot(to_centre, ray.direction);
    float discriminant = ahead * ahead - (dot(to_centre, to_centre) - sphere.radius * sphere.radius);
    float t = ahead - sqrt(discriminant);
    return discriminant > 0.0 && t > 0.0 ? t : FAR;
}

// The same question when the distance does not matter.
bool meets_sphere(Ray ray, Sphere sphere) {
    vec3 to_centre = sphere.centre - ray.origin;
    float ahead = dot(to_centre, ray.direction);
    return ahead * abs(ahead) > dot(to_centre, to_centre) - sphere.radius * sphere.radius;
}

// A ray that is all but level would meet the floor too far away for floats.
bool descends(Ray ray) {
    return ray.direction.y < -1e-6;
}

// The floor too is seen from one side only.
float hit_floor(Ray ray) {
    float t = (FLOOR_HEIGHT - ray.origin.y) / ray.direction.y;
    return descends(ray) && t > 0.0 ? t : FAR;
}

float sky(vec3 direction) {
    return 0.3 + 0.7 * clamp(direction.y, 0.0, 1.0);
}

// The light that arrives along the ray, estimated by following one random path backwards.
vec3 radiance(Ray ray) {
    // How much of the sky's light survives the bounces so far.
    vec3 throughput = vec3(OUTPUT == OUTPUT_RADIANCE ? scene.sky_strength : 1.0);
    for (uint segment = 1; segment < DEPTH || OUTPUT != OUTPUT_RADIANCE; segment++) {
        float large = hit_sphere(ray, scene.large), small = hit_sphere(ray, scene.small);
        float t = min(min(large, small), hit_floor(ray));
        if (t == FAR) return OUTPUT == OUTPUT_RADIANCE ? throughput * sky(ray.direction) : vec3(0);

        vec3 point = ray.origin + t * ray.direction, normal = vec3(0, 1, 0);
        if (t == large) {
            normal = (point - scene.large.centre) * (1.0 / scene.large.radius);
            throughput *= scene.large.albedo;
        } else if (t == small) {
            normal = (point - scene.small.centre) * (1.0 / scene.small.radius);
            throughput *= scene.small.albedo;
        } else {
            throughput *= scene.floor_albedo;
        }
        if (OUTPUT == OUTPUT_NORMAL) return 0.5 * normal + 0.5;
        if (OUTPUT == OUTPUT_ALBEDO) return throughput;
        if (OUTPUT == OUTPUT_PICK) return vec3(t, t == large ? 1 : t == small ? 2 : 3, 0);

        // A matte surface reflects albedo * cosine / PI. The new direction is drawn with the density
        // cosine / PI, and dividing by that is why only the albedo was left above. (The sphere is
        // shrunk by a hair so that the sum cannot be zero.)
        ray = Ray(point, normalize(normal + 0.9999 * on_sphere(random2())));
    }
    // The last segment brings light only if it reaches the sky.
    bool blocked = descends(ray) || meets_sphere(ray, scene.large) || meets_sphere(ray, scene.small);
    return blocked ? vec3(0) : throughput * sky(ray.direction);
}
