// The path tracer for models. At each bounce it looks for light twice, by aiming at the lights and by
// following the BSDF, and weighs the two so that nothing counts double.

#include "model/scene.glsl"
#include "model/texture.glsl"
#include "model/intersect.glsl"
#include "model/surface.glsl"
#include "model/media.glsl"
#include "model/fresnel.glsl"
#include "model/bsdf.glsl"
#include "model/lights.glsl"
#include "model/floor.glsl"
#include "guide/guide.glsl"
#include "guide/notes.glsl"
#include "model/light_tree.glsl"
#include "model/light_choice.glsl"
#include "model/steering.glsl"
#include "model/shadows.glsl"

// A path that carries less than this share of its light may be ended by Russian roulette.
const float ROULETTE_BELOW = 0.25;
// A direction that was drawn with a higher density than this counts as that of a mirror or of smooth glass.
const float SMOOTH_DENSITY = 1000.0;

// A path's flags. As bools, each would take a pair of the few scalar registers that AMD's GPUs have.
const uint IN_VIEW = 1;    // it has passed nothing but smooth glass, so it still sees as the camera does
const uint SCATTERED = 2;  // at something that is not smooth
const uint MET_MODEL = 4;  // as the camera's ray

struct Path {
    vec3 light;            // found so far
    vec3 settled_light;    // found so far, and out of the clamp's and the floor's reach
    vec3 throughput;       // the share of any further light that reaches the camera
    uvec4 media;           // which the ray is in
    PlacedTriangle start;  // which the ray leaves
    float density;         // of the ray's direction; FAR where no light sample competes with it
    Place place;           // of the last bounce
    float steered;         // how many times likelier the guide has made this path
    float travelled;       // since the last bounce
    uint segment;
    uint panes;
    uint flags;
    float place_in_spectrum;  // drawn at the start, and negative once it has been used
    float backdrop;        // the share of it that the camera sees this way

    // Where the camera sees the floor, the path goes on as if that were white, to measure its shadow.
    vec3 behind_floor;     // the light that the shadow dims
    float open_floor;      // the floor's radiance with no model on it; 0 until the floor is seen
    float without_model;   // what this very path would have found there with no model
} path;

bool path_is(uint flag) {
    return (path.flags & flag) != 0;
}

void start_path() {
    path.light = path.settled_light = path.behind_floor = vec3(0);
    path.backdrop = path.open_floor = path.without_model = 0.0;
    path.throughput = vec3(1);
    path.media = AIR;
    path.start = NO_TRIANGLE;
    path.density = FAR;
    path.place = NOWHERE;
    path.steered = 1.0;
    path.travelled = 0.0;
    path.segment = 1;
    path.panes = 0;
    path.flags = IN_VIEW;
    path.place_in_spectrum = DISPERSION ? random2().x : 0.0;
    wavelength = YELLOW;
}

// At the first glass that splits colours, the path settles on one of them.
void choose_wavelength(Surface surface) {
    if (!DISPERSION || path.place_in_spectrum < 0.0 || !is_volume(surface) || surface.material.dispersion == 0.0) return;
    wavelength = mix(RED_END, BLUE_END, path.place_in_spectrum);
    path.throughput *= spectrum_colour(path.place_in_spectrum);
    path.place_in_spectrum = -1.0;
}

// What the camera sees before any bounce is no firefly, so it is never clamped.
void gather(vec3 light) {
    if (CLAMP && path.segment == 1) path.settled_light += light;
    else path.light += light;
}

vec3 clamped(vec3 light) {
    return CLAMP && max3(light) > scene.clamp ? light * (scene.clamp / max3(light)) : light;
}

// The share of the floor's light that the model takes away. It is exactly 0 for a path that met nothing.
float shadow_on_floor(Path finished) {
    if (!FLOOR || finished.open_floor == 0.0) return 0.0;
    float gain = average(finished.light) - finished.without_model;
    return -(CLAMP ? min(gain, scene.clamp) : gain) / finished.open_floor;
}

vec3 light_of(Path finished, float shadow) {
    if (FLOOR && finished.open_floor > 0.0) return finished.settled_light + finished.behind_floor * (1.0 - shadow);
    return FLOOR || CLAMP ? finished.settled_light + clamped(finished.light) : finished.light;
}

// A backdrop shows wherever the camera would see the environment. One alpha cannot hold the colour of tinted
// glass, so that part of the throughput is left to the environment.
void split_off_backdrop() {
    if (!BACKDROP || !path_is(IN_VIEW)) return;
    path.backdrop = -max3(-path.throughput);
    path.throughput -= path.backdrop;
}

// Sets the path on the floor, which hides this light. Returns the floor's albedo.
vec3 land_on_floor(vec3 position, vec3 behind) {
    vec3 open = open_floor_radiance(position);
    if (path_is(IN_VIEW) && average(open) > 0.0) {
        path.settled_light += clamped(path.light);
        path.behind_floor = path.throughput * behind;
        path.open_floor = average(open);
        path.light = vec3(0);
        path.throughput = vec3(1);
        return vec3(1);
    }
    // For other rays it has the albedo with which it would look like what it hides, but never more than white.
    vec3 reflected = min(behind, open);
    gather(path.throughput * (behind - reflected));
    return reflected / max(open, 1e-30);
}

void gather_emission(Surface surface, vec3 direction) {
    if (!surface.front && (surface.material.flags & MATERIAL_DOUBLE_SIDED) == 0) return;
    // A texture often leaves most of a lamp black.
    if (surface.material.emission == vec3(0)) return;
    uint cluster = NONE;
    float density = 0.0;
    if ((LIGHT_KINDS & LIGHT_LAMPS) != 0 && surface.material.lamp_density > 0.0 && path.density != FAR) {
        float favour = favour_of(surface.triangle, path.place, surface.position - path.travelled * direction, cluster);
        density = favour * lamp_density(surface.material, path.travelled, dot(direction, surface.normal));
    }
    vec3 emission = surface.material.emission * through_coat(surface.material.clearcoat, dot(direction, surface.coat_normal));
    vec3 found = path.throughput * emission * mis_weight(path.density, density);
    gather(found);
    note_bounce(found);
    note_cluster(LIGHT_LAMPS, cluster, found);
}

// Decides whether the ray goes straight on. If so, that spends no segment.
bool passes_straight(Surface surface, Bsdf bsdf) {
    float passing = path.panes < MOST_PANES ? max3(bsdf.straight) : 0.0;
    // The reflection may be far brighter than what lies behind, so it gets its turn often.
    float chance = bsdf.albedo > 0.0 ? min(passing, 0.9) : sign(passing);
    if (chance == 0.0 || random2().x >= chance) {
        path.throughput /= 1.0 - chance;
        return false;
    }
    path.throughput *= bsdf.straight / chance;
    path.panes++;
    // Only through a pane could a shadow ray have come this way too.
    if ((surface.material.flags & MATERIAL_MAY_BE_PANE) == 0) path.density = FAR;
    return true;
}

Query query_of_path() {
    return Query(path_is(IN_VIEW) ? FOR_CAMERA : FOR_BOUNCE, 0, CUTOUTS ? random_bits() : 0);
}

Hit next_hit(Ray ray) {
    return intersect(ray, distance_to_floor(ray), path.start, query_of_path());
}

// Follows the ray to its hit, and gathers the light on the way. Returns whether the path can go on there.
bool reach_surface(Ray ray, Hit hit, out Surface surface) {
    if (hit.triangle == NONE) {
        float to_floor = distance_to_floor(ray);
        vec4 sky = environment(ray.direction);
        path.throughput *= travel(path.media, ray, to_floor);
        split_off_backdrop();
        if (!FLOOR || to_floor == FAR) {
            vec3 found = path.throughput * sky.rgb * mis_weight(path.density, environment_density(path.place, ray.direction, sky.w));
            gather(found);
            note_bounce(found);
            if (path.density != FAR) note_sky_of_bounce(ray.direction, found);
            return false;
        }
        vec3 position = ray.origin + to_floor * ray.direction;
        surface = floor_at(position, land_on_floor(position, sky.rgb));
        return true;
    }
    if (path_is(IN_VIEW)) path.flags |= MET_MODEL;
    surface = surface_at(hit, ray);
    choose_wavelength(surface);
    path.throughput *= arrive(surface, path.media, ray, hit.t);
    path.travelled += hit.t;
    if ((surface.material.flags & MATERIAL_UNLIT) != 0) {
        gather(path.throughput * surface.material.base_colour.rgb);
        note_bounce(path.throughput * surface.material.base_colour.rgb);
        return false;
    }
    gather_emission(surface, ray.direction);
    return true;
}

// Takes the path over one more surface, and turns the ray into the next one. Returns whether there is a next one.
bool bounce(inout Ray ray, Hit hit) {
    Surface surface;
    if (!reach_surface(ray, hit, surface)) return false;
    path.start = surface.triangle;
    bool measures_shadow = FLOOR && path_is(IN_VIEW) && path.open_floor > 0.0;

    Bsdf bsdf = bsdf_at(surface, -ray.direction);
    vec3 direction = ray.direction;
    if (!TRANSMISSION || !passes_straight(surface, bsdf)) {
        if (path.segment++ >= trace.depth) return false;
        // The floor's shadow is measured against the very light that the guide would learn to be hidden.
        Place place = measures_shadow ? NOWHERE : place_at(surface.position, surface.normal, !path_is(SCATTERED));
        note_arrival(place, surface.position, path.throughput * approximate_albedo(bsdf));
        vec3 without_model, direct = direct_light(surface, bsdf, place, path.throughput, path_is(SCATTERED), without_model);
        path.light += direct;
        if (measures_shadow) {
            path.without_model = average(without_model);
            path.throughput *= soft_shadow_kept(surface.position);
        }

        vec2 u = random2(), choices = random2();
        bool has_direction = sample_bounce(place, bsdf, u, choices.x, direction);
        note_departure(direct, bsdf, direction);
        if (!has_direction) return false;
        vec4 scattered = evaluate_bsdf(bsdf, direction);
        if (scattered.w <= 0.0) return false;
        float density = bounce_density(place, bsdf, direction, scattered.w);
        path.throughput *= scattered.rgb / density;
        path.steered *= density / scattered.w;

        // Russian roulette: end dim paths at random, and let the survivors carry their light. One that has been steered
        // is dim because it is on its way to the light, and a first bounce because its whole pixel is.
        float strength = max3(path.throughput) * path.steered;
        float survival = path.segment == 2 ? sign(strength) : min(strength / ROULETTE_BELOW, 1.0);
        if (choices.y >= survival) return false;
        path.throughput /= survival;

        if (measures_shadow) {
            vec4 sky = environment(direction);
            path.without_model = average(without_model + path.throughput * sky.rgb * mis_weight(density, sky.w));
        }
        path.density = density;
        path.place = place;
        path.travelled = 0.0;
        if (scattered.w < SMOOTH_DENSITY) path.flags |= SCATTERED;
        if (!TRANSMISSION || path_is(SCATTERED) || dot(direction, surface.normal) >= 0.0) path.flags &= ~IN_VIEW;
    }
    path.media = media_towards(surface, direction);
    ray = leave(surface, direction);
    return true;
}
