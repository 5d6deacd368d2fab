#version 460
// The passes of the spheres.

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "rejected.glsl"
#include "spheres.glsl"
#include "passes/pass.glsl"

bool first_hit(Ray ray, out FirstHit first) {
    Distances to = distances_along(ray);
    if (to.nearest == FAR) {
        glow = scene.sky_strength * sky(ray.direction);
        return false;
    }
    Surface surface = surface_at(ray.origin + to.nearest * ray.direction, to);
    uint part = to.nearest == to.large ? 0 : to.nearest == to.small ? 1 : 2;
    first = FirstHit(to.nearest, part, surface.normal, QUANTITY == GUIDE ? vec3(0.5) : surface.albedo, 1.0, false);
    return true;
}
