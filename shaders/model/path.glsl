// The path tracer for models. At each bounce it looks for light twice, by aiming at the lights and by
// following the BSDF, and weighs the two so that nothing counts double.

#include "model/scene.glsl"
#include "model/texture.glsl"
#include "model/bvh.glsl"
#include "model/surface.glsl"
#include "model/bsdf.glsl"
#include "model/lights.glsl"

// Passing a pane spends no segment, so it needs a bound of its own.
const uint MOST_PANES = 64;
// A path that carries less than this share of its light may be ended by Russian roulette.
const float ROULETTE_BELOW = 0.25;

// How much of a light sample gets to the surface. Thin, smooth glass bends nothing, so shadow rays cross it.
vec3 transmittance(Surface surface, LightSample light) {
    Ray ray = leave(surface, light.direction);
    PlacedTriangle start = surface.triangle;
    vec3 share = vec3(1), end = surface.position + min(light.distance, 1e18) * light.direction;
    uint blend_seed = CUTOUTS ? random_bits() : 0;
    for (uint panes = 0; panes <= MOST_PANES; panes++) {
        // The origin has been moved off its surface, so aim again, or the ray could hit the lamp itself.
        float t_max = FAR;
        if (light.distance < FAR) {
            t_max = dot(end - ray.origin, light.direction) > 0.0 ? length(end - ray.origin) : 0.0;
            ray.direction = unit_or(end - ray.origin, light.direction);
        }
        Hit hit = intersect(ray, t_max, start, true, blend_seed);
        if (hit.triangle == NONE) return share;
        if (!PANES || (scene.materials.at[triangle_at(hit.triangle).material].flags & MATERIAL_PANE) == 0) break;
        Surface pane = surface_at(hit, ray.direction);
        share *= bsdf_at(pane, -ray.direction).straight;
        ray = leave(pane, ray.direction);
        start = pane.triangle;
    }
    return vec3(0);
}

// What absorbs light along a direction from this surface, for a path that came through `absorption`.
vec3 absorption_towards(Surface surface, vec3 direction, vec3 absorption) {
    bool crosses = TRANSMISSION && (surface.material.flags & MATERIAL_VOLUME) != 0 && dot(direction, surface.normal) < 0.0;
    return !crosses ? absorption : surface.front ? surface.material.absorption : vec3(0);
}

vec3 absorb_over(vec3 absorption, float distance) {
    return TRANSMISSION && distance < FAR ? exp(-absorption * distance) : vec3(1);
}

// Next-event estimation: one shadow ray for each kind of light that the scene has.
vec3 direct_light(Surface surface, Bsdf bsdf, vec3 absorption) {
    vec3 sum = vec3(0);
    for (uint kinds = LIGHT_KINDS; kinds != 0; kinds &= kinds - 1) {
        LightSample light = sample_light(kinds & -kinds, surface, random2());
        vec4 scattered = evaluate_bsdf(bsdf, light.direction);
        vec3 value = scattered.rgb * light.value * mis_weight(light.density, scattered.w);
        if (max3(value) > 0.0) {
            value *= absorb_over(absorption_towards(surface, light.direction, absorption), light.distance);
            sum += value * transmittance(surface, light);
        }
    }
    return sum;
}

struct Path {
    vec3 light;          // found so far
    vec3 throughput;     // the share of any further light that reaches the camera
    vec3 absorption;     // of the medium that the ray is in
    PlacedTriangle start;  // which the ray leaves
    float bsdf_density;  // of the ray's direction; FAR for the camera's, which no light sample competes with
    float travelled;     // since the last bounce
    uint segment;
    uint panes;
} path;

void start_path() {
    path.light = vec3(0);
    path.throughput = vec3(1);
    path.absorption = vec3(0);
    path.start = NO_TRIANGLE;
    path.bsdf_density = FAR;
    path.travelled = 0.0;
    path.segment = 1;
    path.panes = 0;
}

// Follows the ray to the next surface, gathers the light there, and turns the ray into the next one.
// Returns whether there is a next one.
bool bounce(inout Ray ray) {
    Hit hit = intersect(ray, FAR, path.start, false, CUTOUTS ? random_bits() : 0);
    if (hit.triangle == NONE) {
        vec4 sky = environment(ray.direction);
        path.light += path.throughput * sky.rgb * mis_weight(path.bsdf_density, sky.w);
        return false;
    }
    Surface surface = surface_at(hit, ray.direction);
    PackedMaterial material = surface.material;
    path.start = surface.triangle;
    path.travelled += hit.t;
    path.throughput *= absorb_over(path.absorption, hit.t);
    if ((material.flags & MATERIAL_UNLIT) != 0) {
        path.light += path.throughput * material.base_colour.rgb;
        return false;
    }
    if (surface.front || (material.flags & MATERIAL_DOUBLE_SIDED) != 0) {
        float density = lamp_density(material, path.travelled, dot(ray.direction, surface.normal));
        path.light += path.throughput * material.emission * mis_weight(path.bsdf_density, density);
    }

    Bsdf bsdf = bsdf_at(surface, -ray.direction);
    if (PANES) {
        // A shadow ray could have passed here too, so the path goes on as the same segment.
        float chance = path.panes < MOST_PANES ? min(max3(bsdf.straight), 0.9) : 0.0;
        if (unit_floats(uvec2(random_bits())).x < chance) {
            path.throughput *= bsdf.straight / chance;
            path.panes++;
            ray = leave(surface, ray.direction);
            return true;
        }
        path.throughput /= 1.0 - chance;
    }
    if (path.segment++ >= trace.depth) return false;

    path.light += path.throughput * direct_light(surface, bsdf, path.absorption);

    vec2 u = random2(), choices = random2();
    vec3 direction;
    if (!sample_bsdf(bsdf, u, choices.x, direction)) return false;
    vec4 scattered = evaluate_bsdf(bsdf, direction);
    if (scattered.w <= 0.0) return false;
    path.throughput *= scattered.rgb / scattered.w;

    // Russian roulette: end dim paths at random, and let the survivors carry their light.
    float survival = min(max3(path.throughput) / ROULETTE_BELOW, 1.0);
    if (choices.y >= survival) return false;
    path.throughput /= survival;

    path.absorption = absorption_towards(surface, direction, path.absorption);
    path.bsdf_density = scattered.w;
    path.travelled = 0.0;
    ray = leave(surface, direction);
    return true;
}
