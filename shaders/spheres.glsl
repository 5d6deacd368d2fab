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

layout(constant_id = 2) const uint DEPTH = 3;  // segments in a path, the camera's included
const float FLOOR_HEIGHT = -0.5;

// The distance to the sphere, or FAR. Its inside is not drawn, so a ray that leaves it cannot hit it.
float hit_sphere(Ray ray, Sphere sphere) {
    vec3 to_centre = sphere.centre - ray.origin;
    float ahead = dot(to_centre, ray.direction);
    float discriminant = ahead * ahead - (dot(to_centre, to_centre) - sphere.radius * sphere.radius);
    float t = ahead - sqrt(discriminant);
    return discriminant > 0.0 && t > 0.0 ? t : FAR;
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

// How far the ray goes before it meets each sphere, and before it meets anything at all.
struct Distances {
    float large;
    float small;
    float nearest;
};

Distances distances_along(Ray ray) {
    float large = hit_sphere(ray, scene.large), small = hit_sphere(ray, scene.small);
    return Distances(large, small, min(min(large, small), hit_floor(ray)));
}

struct Surface {
    vec3 normal;
    vec3 albedo;
};

Surface sphere_surface(Sphere sphere, vec3 point) {
    return Surface((point - sphere.centre) * (1.0 / sphere.radius), sphere.albedo);
}

// The nearest object's surface, at the point where the ray meets it.
Surface surface_at(vec3 point, Distances to) {
    return to.nearest == to.large ? sphere_surface(scene.large, point)
         : to.nearest == to.small ? sphere_surface(scene.small, point)
                                  : Surface(vec3(0, 1, 0), scene.floor_albedo);
}

// Whether the ray meets the sphere at all, which takes no square root.
bool meets_sphere(Ray ray, Sphere sphere) {
    vec3 to_centre = sphere.centre - ray.origin;
    float ahead = dot(to_centre, ray.direction);
    // `discriminant > 0` from above. Keeping the sign of `ahead` rules out a sphere behind the ray.
    return ahead * abs(ahead) > dot(to_centre, to_centre) - sphere.radius * sphere.radius;
}

float sky(vec3 direction) {
    return 0.3 + 0.7 * clamp(direction.y, 0.0, 1.0);
}

// The light that arrives along the ray, estimated by following one random path backwards.
vec3 radiance(Ray ray) {
    // How much of the sky's light survives the bounces so far.
    vec3 throughput = vec3(scene.sky_strength);
    for (uint segment = 1; segment < DEPTH; segment++) {
        Distances to = distances_along(ray);
        if (to.nearest == FAR) return throughput * sky(ray.direction);
        vec3 point = ray.origin + to.nearest * ray.direction;
        Surface surface = surface_at(point, to);

        // A matte surface reflects albedo * cosine / PI. The new direction is drawn with the density
        // cosine / PI, and dividing by that leaves only the albedo.
        throughput *= surface.albedo;
        ray = Ray(point, cosine_weighted(surface.normal, random2()));
    }
    // The last segment brings light only if it reaches the sky.
    bool blocked = descends(ray) || meets_sphere(ray, scene.large) || meets_sphere(ray, scene.small);
    return blocked ? vec3(0) : throughput * sky(ray.direction);
}
