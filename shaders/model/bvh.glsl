// `intersect` with no ray-tracing hardware: a tree over instances, whose leaves are trees over triangles.

// No tree needs over 64: see src/scene/bvh.rs. But a compiler may keep a small array in registers, and index it by a
// ladder of branches, which is ten times slower. Mesa's for AMD does so up to 64 entries, and NVIDIA's still at 81.
const int STACK_SIZE = 129;
const int DONE = int(0x80000000), LEAVE_INSTANCE = DONE + 1;

#ifndef IN_ONE_TURN
#define IN_ONE_TURN
#endif

// Two children and their boxes. A child is a node's index or, if negative, a leaf.
struct Node {
    vec4 x;  // first child's least and most, then the second's
    vec4 y;
    vec4 z;
    ivec4 children;
};

layout(set = 1, binding = 1) uniform utextureBuffer node_texels;

uvec4 node_texel(int index) {
    return BEYOND_TEXELS ? scene.nodes.at[index] : texelFetch(node_texels, index);
}

Node node_at(int index) {
    return Node(uintBitsToFloat(node_texel(4 * index)), uintBitsToFloat(node_texel(4 * index + 1)),
                uintBitsToFloat(node_texel(4 * index + 2)), ivec4(node_texel(4 * index + 3)));
}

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
    if (VAST && abs(t) < DWARFED * max3(abs(vec3(a.z, b.z, c.z) * prepared.shear.z))) {
        t = distance_to_plane(Ray(prepared.origin, 1.0 / prepared.inverse_direction), triangle);
    }
    if (!front) t *= BEHIND;
    return t > 0.0 && t < t_max;
}

// One ray's way through the trees.
struct Walk {
    Ray ray;
    PlacedTriangle start;
    Query query;
    Search search;
    PreparedRay prepared;
    uint instance;
    int next;
    int top;
};

// An invocation has one walk under way at a time.
int stack[STACK_SIZE];

Walk begin_walk(Ray ray, float t_max, PlacedTriangle start, Query query) {
    stack[0] = DONE;
    return Walk(ray, start, query, begin_search(t_max), prepare(ray.origin, ray.direction), NONE, scene.root, 0);
}

void visit_node(inout Walk walk) {
    Node node = node_at(walk.next);
    float first = enter_box(walk.prepared, node.x.xy, node.y.xy, node.z.xy, walk.search.t_max);
    float second = enter_box(walk.prepared, node.x.zw, node.y.zw, node.z.zw, walk.search.t_max);
    ivec2 near_far = second < first ? node.children.yx : node.children.xy;
    if (max(first, second) < FAR) stack[++walk.top] = near_far.y;
    walk.next = min(first, second) < FAR ? near_far.x : stack[walk.top--];
}

void visit_leaf(inout Walk walk) {
    uint first = uint(~walk.next) >> 3, count = (uint(~walk.next) & 7u) + 1;
    if (INSTANCES && walk.next == LEAVE_INSTANCE) {
        walk.prepared = prepare(walk.ray.origin, walk.ray.direction);
        walk.instance = NONE;
    } else if (INSTANCES && walk.instance == NONE) {
        // The direction is not normalised again, so distances stay those of the world.
        mat3x4 to_object = scene.instances.at[first].to_object;
        walk.prepared = prepare(vec4(walk.ray.origin, 1) * to_object, vec4(walk.ray.direction, 0) * to_object);
        walk.instance = first;
        stack[++walk.top] = LEAVE_INSTANCE;
        stack[++walk.top] = scene.instances.at[first].root;
    } else {
        for (uint index = first; index < first + count; index++) {
            Triangle triangle = triangle_at(index);
            Crossing crossing = Crossing(index, walk.instance, 0.0, vec2(0), false);
            if (!hit_triangle(walk.prepared, triangle, walk.search.t_max, crossing.t, crossing.weights, crossing.front)) continue;
            if (!counts(crossing, triangle, walk.start, walk.query)) continue;
            take_in(walk.search, crossing, triangle, walk.ray);
            if (ends_search(walk.query, walk.search.material)) walk.top = 0;
        }
    }
    walk.next = stack[walk.top--];
}

// A few boxes and then a leaf, so that a subgroup's lanes mostly do the same kind of work, and none
// waits long for the others (after Aila and Laine, 2009).
void walk_on(inout Walk walk) {
    IN_ONE_TURN for (int steps = 0; steps < 4; steps++) {
        if (walk.next < 0) break;
        visit_node(walk);
    }
    if (walk.next < 0 && walk.next != DONE) visit_leaf(walk);
}

Hit intersect(Ray ray, float t_max, PlacedTriangle start, Query query) {
    Walk walk = begin_walk(ray, t_max, start, query);
    while (walk.next != DONE) walk_on(walk);
    if (walk.next != DONE) traversal_cut_short = true;
    return end_search(walk.search);
}
