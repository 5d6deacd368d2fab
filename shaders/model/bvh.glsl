// Finds what a ray hits, in a tree over instances whose leaves are trees over triangles.

// No tree needs over 64: see src/scene/bvh.rs. With one more, Mesa's AMD compiler keeps the array in memory. Up to 256
// bytes it would keep it in registers, and index it by a ladder of branches.
const int STACK_SIZE = 65;
const int DONE = int(0x80000000), LEAVE_INSTANCE = DONE + 1;

// Lavapipe ends a shader's loops after 65,535 turns in all, and says nothing.
bool traversal_cut_short = false;
#ifndef IN_ONE_TURN
#define IN_ONE_TURN
#endif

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

// A ray with what the box and triangle tests need of it.
struct PreparedRay {
    vec3 origin;
    vec3 inverse_direction;
    vec3 to_least;  // a box's planes are met at plane * inverse_direction + this
    vec3 to_most;
    uint axis;      // the direction's largest
    vec3 shear;
};

vec3 rotate_axes(vec3 v, uint axis) {
    return axis == 0 ? v.yzx : axis == 1 ? v.zxy : v;
}

PreparedRay prepare(vec3 origin, vec3 direction) {
    vec3 size = abs(direction);
    // A zero component would give 0 * infinity. One this small changes no hit.
    vec3 inverse_direction = 1.0 / mix(direction, vec3(1e-18 * max3(size)), lessThan(size, vec3(1e-18 * max3(size))));
    // Boxes grow by the origin's rounding error here, and by their own when they are built.
    float slack = max3(abs(origin)) * exp2(-21.0);
    uint axis = size.x > max(size.y, size.z) ? 0 : size.y > size.z ? 1 : 2;
    float along = rotate_axes(inverse_direction, axis).z;
    return PreparedRay(origin, inverse_direction, -(origin + slack) * inverse_direction, -(origin - slack) * inverse_direction,
                 axis, vec3(-along * rotate_axes(direction, axis).xy, along));
}

// Where the ray enters the box, or FAR. Each argument is a least and a most coordinate.
float enter_box(PreparedRay prepared, vec2 x, vec2 y, vec2 z, float t_max) {
    vec3 least = vec3(x.x, y.x, z.x) * prepared.inverse_direction + prepared.to_least;
    vec3 most = vec3(x.y, y.y, z.y) * prepared.inverse_direction + prepared.to_most;
    float enter = max(max3(min(least, most)), 0.0), leave = min(-max3(-max(least, most)), t_max);
    return enter <= leave ? enter : FAR;
}

// Into a space in which the ray is the z axis.
vec3 align(PreparedRay prepared, vec3 corner) {
    vec3 relative = rotate_axes(corner - prepared.origin, prepared.axis);
    return vec3(fma(prepared.shear.xy, relative.zz, relative.xy), relative.z);
}

// Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). The side on which the ray passes an edge is
// the sign of a difference of two products. The triangles on both sides of an edge have the same two, so no ray slips
// between them. They are compared and not subtracted, since a compiler may fuse a subtraction with either one.
bool hit_triangle(PreparedRay prepared, Triangle triangle, float t_max, out float t, out vec2 weights, out bool front) {
    vec3 a = align(prepared, triangle.a), b = align(prepared, triangle.b), c = align(prepared, triangle.c);
    vec3 first = vec3(c.x * b.y, a.x * c.y, b.x * a.y), second = vec3(c.y * b.x, a.y * c.x, b.y * a.x);
    bool passes_left = any(greaterThan(first, second)), passes_right = any(lessThan(first, second));
    if (passes_left == passes_right) return false;
    vec3 edges = abs(first - second);
    edges /= edges.x + edges.y + edges.z;
    t = dot(edges, vec3(a.z, b.z, c.z)) * prepared.shear.z;
    weights = edges.yz;
    front = passes_left == (prepared.shear.z >= 0.0);
    // That distance is only as exact as the far corners are. The plane's own equation does better.
    if (VAST && abs(t) < DWARFED * max3(abs(vec3(a.z, b.z, c.z) * prepared.shear.z))) {
        vec3 normal = cross(triangle.b - triangle.a, triangle.c - triangle.a);
        t = dot(triangle.a - prepared.origin, normal) / dot(normal / prepared.inverse_direction, vec3(1));
    }
    // Exporters make a sheet two-sided by adding its reversed copy. The side that faces the ray wins.
    if (!front) t *= 1.0 + exp2(-18.0);
    return t > 0.0 && t < t_max;
}

// For a sample that has to stand alone, a blended triangle is there if it is more than half opaque.
bool blends_by_half = false;

bool is_there_for(Query query, Triangle triangle, uint instance, vec2 weights, bool front) {
    if (query.purpose == FOR_CAMERA && !front) {
        if ((scene.materials.at[triangle.material].flags & (MATERIAL_DOUBLE_SIDED | MATERIAL_VOLUME)) == 0) return false;
    } else if (OUTLINES && query.purpose != FOR_CAMERA) {
        if ((scene.materials.at[triangle.material].flags & MATERIAL_OUTLINE) != 0) return false;
    }
    if (!CUTOUTS) return true;
    float chance = blends_by_half ? 0.5 : unit_floats(uvec2(xxhash32(uvec3(triangle.id, instance, 0), query.blend_seed))).x;
    return chance < coverage(triangle, vec3(1.0 - weights.x - weights.y, weights));
}

// How much further along a ray a face may be, and still count as lying in the same place.
float coincidence(Ray ray, float t) {
    return VOLUMES ? exp2(-16.0) * (t + max3(abs(ray.origin))) : 0.0;
}

// The nearest hit before `t_max`. `start` is not hit again.
Hit intersect(Ray ray, float t_max, PlacedTriangle start, Query query) {
    Hit hit = Hit(NONE, NONE, t_max, vec2(0), NONE, false, FAR);
    // The hit's own figures, for when it becomes the twin of a nearer one.
    uint hit_material = NONE, hit_id = NONE;
    bool hit_front = false;
    PreparedRay prepared = prepare(ray.origin, ray.direction);
    uint instance = NONE;
    int stack[STACK_SIZE], top = 0, next = scene.root;
    stack[0] = DONE;

    // A few boxes and then a leaf, so that a subgroup's lanes mostly do the same kind of work, and none
    // waits long for the others (after Aila and Laine, 2009).
    while (next != DONE) {
        IN_ONE_TURN for (int steps = 0; steps < 4; steps++) {
            if (next < 0) break;
            Node node = node_at(next);
            float first = enter_box(prepared, node.x.xy, node.y.xy, node.z.xy, t_max);
            float second = enter_box(prepared, node.x.zw, node.y.zw, node.z.zw, t_max);
            ivec2 near_far = second < first ? node.children.yx : node.children.xy;
            if (max(first, second) < FAR) stack[++top] = near_far.y;
            next = min(first, second) < FAR ? near_far.x : stack[top--];
        }
        if (next == DONE) break;
        if (next >= 0) continue;

        uint first = uint(~next) >> 3, count = (uint(~next) & 7u) + 1;
        if (INSTANCES && next == LEAVE_INSTANCE) {
            prepared = prepare(ray.origin, ray.direction);
            instance = NONE;
        } else if (INSTANCES && instance == NONE) {
            // The direction is not normalised again, so distances stay those of the world.
            mat3x4 to_object = scene.instances.at[first].to_object;
            prepared = prepare(vec4(ray.origin, 1) * to_object, vec4(ray.direction, 0) * to_object);
            instance = first;
            stack[++top] = LEAVE_INSTANCE;
            stack[++top] = scene.instances.at[first].root;
        } else {
            for (uint index = first; index < first + count; index++) {
                Triangle triangle = triangle_at(index);
                float t;
                vec2 weights;
                bool front;
                if (!hit_triangle(prepared, triangle, t_max, t, weights, front)) continue;
                if (PlacedTriangle(triangle.id, instance) == start || !is_there_for(query, triangle, instance, weights, front)) continue;
                if (!VOLUMES || t < hit.t) {
                    hit = Hit(index, instance, t, weights, hit_material, hit_front, hit.t);
                    hit_material = triangle.material;
                    hit_id = triangle.id;
                    hit_front = front;
                    t_max = min(t_max, t + coincidence(ray, t));
                } else if (PlacedTriangle(triangle.id, instance) != PlacedTriangle(hit_id, hit.instance)) {
                    hit = Hit(hit.triangle, hit.instance, hit.t, hit.weights, triangle.material, front, t);
                }
                if (query.purpose == FOR_SHADOW && !(shadows_cross_glass() && (scene.materials.at[hit_material].flags & query.passable) != 0)) top = 0;
            }
        }
        next = stack[top--];
    }
    if (next != DONE) traversal_cut_short = true;
    if (hit.twin_t > t_max) hit.twin_material = NONE;
    return hit;
}
