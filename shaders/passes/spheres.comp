#version 460
// The passes of the spheres.

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "spheres.glsl"
#include "passes/pass.glsl"

bool first_hit(Ray ray, out FirstHit first) {
    Hit hit;
    if (!nearest_hit(ray, hit)) return false;
    first = FirstHit(distance(ray.origin, hit.point), hit.normal, hit.albedo, hit.object);
    return true;
}
