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

const float FLOOR_HEIGHT = -0.5;

// The distance to the sphere, or FAR. Its inside is not drawn, so a ray that leaves it cannot hit it.
float hit_sphere(Ray ray, Sphere sphere) {
    vec3 to_centre = sphere.centre - ray.origin;
    float ahead = dot(to_centre, ray.direction);
    float discriminant = ahead * ahead - (dot(to_centre, to_centre) - sphere.radius * sphere.radius);
    float t = ahead - sqrt(max(discriminant, 0.0));
    return min(discriminant, t) > 0.0 ? t : FAR;
}

// The floor too is seen from one side only. It ends a million units away, where floats give out.
float hit_floor(Ray ray) {
    float height = ray.origin.y - FLOOR_HEIGHT;
    return height > 0.0 && height < -1e6 * ray.direction.y ? height / -ray.direction.y : FAR;
}

// The light that arrives along the ray, estimated by following one random path backwards.
vec3 radiance(Ray ray) {
    vec3 throughput = vec3(1);  // the share of the sky's light that survives the bounces so far
    for (uint segment = 1;; segment++) {
        float large = hit_sphere(ray, scene.large), small = hit_sphere(ray, scene.small);
        float t = min(min(large, small), hit_floor(ray));
        if (t == FAR) break;
        if (OUTPUT == OUTPUT_RADIANCE && segment >= trace.depth) return vec3(0);

        vec3 point = ray.origin + t * ray.direction;
        vec3 normal = vec3(0, 1, 0), albedo = scene.floor_albedo;
        if (t == large) {
            normal = (point - scene.large.centre) / scene.large.radius;
            albedo = scene.large.albedo;
        } else if (t == small) {
            normal = (point - scene.small.centre) / scene.small.radius;
            albedo = scene.small.albedo;
        }
        if (OUTPUT == OUTPUT_NORMAL) return 0.5 * normal + 0.5;
        if (OUTPUT == OUTPUT_ALBEDO) return albedo;
        if (OUTPUT == OUTPUT_PICK) return vec3(t, t == large ? 1 : t == small ? 2 : 3, 0);

        // A matte surface reflects albedo * cosine / PI. The new direction is drawn with the density
        // cosine / PI, and dividing by that leaves just the albedo. (The sphere is shrunk by a hair so
        // that the sum cannot be zero.)
        throughput *= albedo;
        ray = Ray(point, normalize(normal + 0.9999 * on_sphere(random2())));
    }
    if (OUTPUT != OUTPUT_RADIANCE) return vec3(0);
    return throughput * (scene.sky_strength * (0.3 + 0.7 * max(ray.direction.y, 0.0)));
}
