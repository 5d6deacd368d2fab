// What a ray hits. Two files can find the triangles that it crosses, and the rules here decide among those.

// Lavapipe ends a shader's loops after 65,535 turns in all, and says nothing.
bool traversal_cut_short = false;

// A triangle of an instance.
struct PlacedTriangle {
    uint id;
    uint instance;
};

const PlacedTriangle NO_TRIANGLE = PlacedTriangle(NONE, NONE);

struct Hit {
    uint triangle;  // NONE for a miss
    uint instance;
    float t;
    vec2 weights;   // of the second and third corner

    // Another face at all but the same distance, as where two volumes touch. Only scenes with volumes look for one.
    uint twin_material;  // or NONE
    bool twin_front;
    float twin_t;
};

// The camera does not see the back of a single-sided face, and nothing else sees an outline.
const uint FOR_CAMERA = 0, FOR_BOUNCE = 1, FOR_SHADOW = 2;

struct Query {
    uint purpose;
    uint passable;    // a shadow ray takes the first hit that it finds, unless the material has one of these flags
    uint blend_seed;  // decides which blended triangles are there for this ray
};

// In a vast scene, a ray that is shorter than this share of a triangle's size is measured with more care.
const float DWARFED = 1.0 / 256.0;

// The corners give a distance only as exact as the far ones are. The plane's own equation does better.
float distance_to_plane(Ray ray, Triangle triangle) {
    vec3 normal = cross(triangle.b - triangle.a, triangle.c - triangle.a);
    return dot(triangle.a - ray.origin, normal) / dot(ray.direction, normal);
}

// Exporters make a sheet two-sided by adding its reversed copy. A back face counts as this much further, so that
// the side which faces the ray wins.
const float BEHIND = 1.0 + exp2(-18.0);

// Where a ray passes through a triangle.
struct Crossing {
    uint triangle;
    uint instance;
    float t;
    vec2 weights;
    bool front;
};

// For a sample that has to stand alone, a blended triangle is there if it is more than half opaque.
bool blends_by_half = false;

// Whether the triangle is there for this ray.
bool counts(Crossing crossing, Triangle triangle, PlacedTriangle start, Query query) {
    if (PlacedTriangle(triangle.id, crossing.instance) == start) return false;
    if (query.purpose == FOR_CAMERA && !crossing.front) {
        if ((scene.materials.at[triangle.material].flags & (MATERIAL_DOUBLE_SIDED | MATERIAL_VOLUME)) == 0) return false;
    } else if (OUTLINES && query.purpose != FOR_CAMERA) {
        if ((scene.materials.at[triangle.material].flags & MATERIAL_OUTLINE) != 0) return false;
    }
    if (!CUTOUTS) return true;
    float chance = blends_by_half ? 0.5 : unit_floats(uvec2(xxhash32(uvec3(triangle.id, crossing.instance, 0), query.blend_seed))).x;
    return chance < coverage(triangle, vec3(1.0 - crossing.weights.x - crossing.weights.y, crossing.weights));
}

// How much further along a ray a face may be, and still count as lying in the same place.
float coincidence(Ray ray, float t) {
    return VOLUMES ? exp2(-16.0) * (t + max3(abs(ray.origin))) : 0.0;
}

bool ends_search(Query query, uint material) {
    return query.purpose == FOR_SHADOW && !(shadows_cross_glass() && (scene.materials.at[material].flags & query.passable) != 0);
}

// The nearest crossing so far. They may come in any order, and more than once.
struct Search {
    Hit hit;
    float t_max;  // beyond which nothing matters any more

    // The hit's own figures, for when it becomes the twin of a nearer one.
    uint material;
    uint id;
    bool front;
};

Search begin_search(float t_max) {
    return Search(Hit(NONE, NONE, t_max, vec2(0), NONE, false, FAR), t_max, NONE, NONE, false);
}

// For a crossing that counts, and lies before `search.t_max`.
void take_in(inout Search search, Crossing crossing, Triangle triangle, Ray ray) {
    if (!VOLUMES || crossing.t < search.hit.t) {
        Hit hit = Hit(crossing.triangle, crossing.instance, crossing.t, crossing.weights, search.material, search.front, search.hit.t);
        search = Search(hit, min(search.t_max, hit.t + coincidence(ray, hit.t)), triangle.material, triangle.id, crossing.front);
    } else if (PlacedTriangle(triangle.id, crossing.instance) != PlacedTriangle(search.id, search.hit.instance)) {
        search.hit.twin_material = triangle.material;
        search.hit.twin_front = crossing.front;
        search.hit.twin_t = crossing.t;
    }
}

Hit end_search(Search search) {
    if (search.hit.twin_t > search.t_max) search.hit.twin_material = NONE;
    return search.hit;
}

// The nearest hit before `t_max`. `start` is not hit again.
Hit intersect(Ray ray, float t_max, PlacedTriangle start, Query query);

#ifdef RAY_QUERIES
#include "model/ray_query.glsl"
#else
#include "model/bvh.glsl"
#endif
