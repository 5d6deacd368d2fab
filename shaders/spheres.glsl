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

struct Hit {
    vec3 point;
    vec3 normal;
    vec3 albedo;
    uint object;
};

Hit on_surface(Sphere sphere, vec3 point, uint object) {
    return Hit(point, (point - sphere.centre) * (1.0 / sphere.radius), sphere.albedo, object);
}

// Finds the first thing in the ray's way, if there is one.
bool nearest_hit(Ray ray, out Hit hit) {
    float to_large = hit_sphere(ray, scene.large), to_small = hit_sphere(ray, scene.small);
    float t = min(min(to_large, to_small), hit_floor(ray));
    if (t == FAR) return false;

    vec3 point = ray.origin + t * ray.direction;
    if (t == to_large) hit = on_surface(scene.large, point, 0);
    else if (t == to_small) hit = on_surface(scene.small, point, 1);
    else hit = Hit(point, vec3(0, 1, 0), scene.floor_albedo, 2);
    return true;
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
        Hit hit;
        if (!nearest_hit(ray, hit)) return throughput * sky(ray.direction);

        // A matte surface reflects albedo * cosine / PI. The new direction is drawn with the density
        // cosine / PI, and dividing by that leaves only the albedo.
        throughput *= hit.albedo;
        ray = Ray(hit.point, cosine_weighted(hit.normal, random2()));
    }
    // The last segment brings light only if it reaches the sky.
    bool blocked = descends(ray) || meets_sphere(ray, scene.large) || meets_sphere(ray, scene.small);
    return blocked ? vec3(0) : throughput * sky(ray.direction);
}
