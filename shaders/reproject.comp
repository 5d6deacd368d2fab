#version 460
// While the camera moves: finds each pixel's point in the last picture, and blends what was shown there with the new
// samples. The result is only ever shown. docs/reprojection.md has the method.

#include "layers.glsl"
#include "shape.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// A pixel reads *other* pixels of the last picture, so that must stay whole while this one is written: it takes two images.
// Alpha is the number of samples that a pixel stands for.
layout(set = 0, binding = 0, rgba32f) uniform readonly image2D last_picture;
layout(set = 0, binding = 1, rgba32f) uniform writeonly image2D picture;
layout(set = 1, binding = 0, rgba32f) uniform readonly image2D mean;
// The shapes have a pair of images too, and the older one is not overwritten before the camera moves again.
layout(set = 2, binding = 0, rgba32f) uniform readonly image2D shapes;
layout(set = 2, binding = 1, rgba32f) uniform readonly image2D last_shapes;

layout(constant_id = 0) const bool HAS_COVERAGE = false;

// A camera, with the steps of one pixel on its film.
struct Sight {
    vec3 right;
    uint width;
    vec3 down;
    uint height;
};

layout(push_constant) uniform ReprojectConstants {
    Sight now;
    Sight last;
    vec3 moved;  // from the last eye to the present one
    float kept;  // a factor on the last picture's samples; with 0 it is not read
    uvec2 mean_size;
    uint samples;  // in the mean; with none, it is not read
    bool orthographic;
    float most_samples;  // that the last picture can stand for
    uint first_row;
} reproject;

// Two normals with a smaller cosine than this belong to different surfaces.
const float ALIKE = 0.7;

// What a pixel holds: its light, and what backdrop.glsl needs.
struct Texel {
    vec4 light;
    vec4 coverage;
};

ivec2 size_of(Sight sight) {
    return ivec2(sight.width, sight.height);
}

vec3 forward_of(Sight sight) {
    return cross(normalize(sight.right), normalize(sight.down));
}

// From the eye to what a pixel shows at this depth.
vec3 point_at(Sight sight, ivec2 pixel, float depth) {
    vec2 from_centre = vec2(pixel) + 0.5 - 0.5 * vec2(size_of(sight));
    vec3 sideways = from_centre.x * sight.right + from_centre.y * sight.down;
    return depth * forward_of(sight) + (reproject.orthographic ? 1.0 : depth) * sideways;
}

// The inverse, in pixels. What lies behind the eye comes out beside the picture.
vec2 position_of(Sight sight, vec3 point) {
    float depth = dot(point, forward_of(sight)), pixel = length(sight.right) * (reproject.orthographic ? 1.0 : depth);
    vec2 sideways = vec2(dot(point, normalize(sight.right)), dot(point, normalize(sight.down)));
    return depth > 0.0 ? clamp(sideways / pixel + 0.5 * vec2(size_of(sight)), -9.0, 1e6) : vec2(-9);
}

// How far another point lies in front of a surface, in units of what a curved one may stray from its plane: two pixels.
float height_above(Shape shape, Shape other, vec3 way_to_other) {
    float pixel = max(length(reproject.now.right), length(reproject.last.right));
    return dot(way_to_other, shape.normal) / (2.0 * pixel * (reproject.orthographic ? 1.0 : min(shape.depth, other.depth)));
}

bool is_same_surface(Shape shape, Shape other, vec3 way_to_other) {
    if (shape.depth == NO_DEPTH || other.depth == NO_DEPTH) return shape.depth == other.depth;
    return other.glows == shape.glows && dot(other.normal, shape.normal) > ALIKE && abs(height_above(shape, other, way_to_other)) < 1.0;
}

// False where the point was out of sight, or hidden by something else.
bool was_seen_at(ivec2 last_pixel, Shape shape, vec3 point) {
    if (clamp(last_pixel, ivec2(0), size_of(reproject.last) - 1) != last_pixel) return false;
    Shape seen = unpack_shape(imageLoad(last_shapes, last_pixel));
    return is_same_surface(shape, seen, point_at(reproject.last, last_pixel, seen.depth) - point);
}

Texel last_texel(ivec2 pixel) {
    ivec2 size = size_of(reproject.last), inside = clamp(pixel, ivec2(0), size - 1);
    return Texel(imageLoad(last_picture, inside), HAS_COVERAGE ? imageLoad(last_picture, in_second_layer(inside, size)) : vec4(0));
}

float bilinear_weight(vec2 within, ivec2 corner) {
    vec2 weights = mix(1.0 - within, within, vec2(corner));
    return weights.x * weights.y;
}

vec4 catmull_rom_weights(float t) {
    return 0.5 * vec4(t * ((2.0 - t) * t - 1.0), t * t * (3.0 * t - 5.0) + 2.0, t * ((4.0 - 3.0 * t) * t + 1.0), t * t * (t - 1.0));
}

// A bilinear filter blurs a little more in every frame. This one hardly does. `blurred` stands in for other surfaces.
vec3 sharp_light(ivec2 first, vec2 within, Shape shape, vec3 point, vec3 blurred) {
    vec4 columns = catmull_rom_weights(within.x), rows = catmull_rom_weights(within.y);
    vec3 sum = vec3(0);
    for (int i = 0; i < 16; i++) {
        ivec2 pixel = first + ivec2(i % 4, i / 4) - 1;
        sum += columns[i % 4] * rows[i / 4] * (was_seen_at(pixel, shape, point) ? last_texel(pixel).light.rgb : blurred);
    }
    return sum;
}

// What the last picture showed of a point, which is given from the last eye.
Texel carried_over(Shape shape, vec3 point) {
    vec2 position = position_of(reproject.last, point) - 0.5, within = fract(position);
    ivec2 first = ivec2(floor(position));
    Texel sum = Texel(vec4(0), vec4(0));
    vec3 least = vec3(3e38), most = -least;
    float share_seen = 0.0, fewest_samples = 3e38;
    for (int i = 0; i < 4; i++) {
        ivec2 corner = ivec2(i % 2, i / 2);
        if (!was_seen_at(first + corner, shape, point)) continue;
        Texel texel = last_texel(first + corner);
        float samples = bilinear_weight(within, corner) * texel.light.a;
        sum = Texel(sum.light + samples * vec4(texel.light.rgb, 1), sum.coverage + samples * texel.coverage);
        share_seen += bilinear_weight(within, corner);
        least = min(least, texel.light.rgb);
        most = max(most, texel.light.rgb);
        fewest_samples = min(fewest_samples, texel.light.a);
    }
    if (sum.light.a < 0.01) {
        // It stands for no samples, but is better than a hole while there are no new ones either.
        Texel nearest = last_texel(ivec2(round(position)));
        return Texel(vec4(nearest.light.rgb, 0), nearest.coverage);
    }
    sum = Texel(sum.light / vec4(sum.light.aaa, share_seen), sum.coverage / sum.light.a);
    // The clamp keeps a bright spot from growing a dark ring.
    if (fewest_samples > 0.5 * sum.light.a) sum.light.rgb = clamp(sharp_light(first, within, shape, point, sum.light.rgb), least, most);

    // A reflection does not move with its surface, so it must be renewed before the view has turned far.
    float turned = reproject.orthographic ? distance(forward_of(reproject.now), forward_of(reproject.last))
                                          : distance(normalize(point), normalize(point - reproject.moved));
    float until_stale = max(float(reproject.samples), 1.0) * shape.steady_angle / max(turned, 1e-6);
    sum.light.a = reproject.kept * min(sum.light.a, min(reproject.most_samples, until_stale));
    return sum;
}

Texel mean_texel(ivec2 pixel) {
    vec4 coverage = HAS_COVERAGE ? imageLoad(mean, in_second_layer(pixel, reproject.mean_size)) : vec4(0);
    return Texel(vec4(imageLoad(mean, pixel).rgb, reproject.samples), coverage);
}

// A draft has fewer pixels than the picture. Of the four nearest, those count that show the same surface.
Texel new_samples(ivec2 pixel, Shape shape, vec3 point) {
    ivec2 size = ivec2(reproject.mean_size);
    if (size == size_of(reproject.now)) return mean_texel(pixel);
    vec2 stretch = vec2(size_of(reproject.now)) / vec2(size), position = (vec2(pixel) + 0.5) / stretch - 0.5;
    Texel sum = Texel(vec4(0), vec4(0));
    float weights = 0.0;
    for (int i = 0; i < 4; i++) {
        ivec2 corner = ivec2(i % 2, i / 2), at = clamp(ivec2(floor(position)) + corner, ivec2(0), size - 1);
        ivec2 centre = ivec2((vec2(at) + 0.5) * stretch);
        Shape other = unpack_shape(imageLoad(shapes, centre));
        bool fits = is_same_surface(shape, other, point_at(reproject.now, centre, other.depth) - point);
        float weight = bilinear_weight(fract(position), corner) * (fits ? 1.0 : 1e-3);
        Texel texel = mean_texel(at);
        sum = Texel(sum.light + weight * texel.light, sum.coverage + weight * texel.coverage);
        weights += weight;
    }
    return Texel(sum.light / weights, sum.coverage / weights);
}

// Whether a neighbour shows a nearer thing's edge, or a lamp's.
bool is_outshone_by(ivec2 neighbour, Shape shape, vec3 point) {
    neighbour = clamp(neighbour, ivec2(0), size_of(reproject.now) - 1);
    Shape other = unpack_shape(imageLoad(shapes, neighbour));
    if (other.glows && !shape.glows) return true;
    if (other.depth >= shape.depth || shape.depth == NO_DEPTH) return other.depth < shape.depth;
    // In a corner of a room, each wall is in front of the other.
    vec3 way = point_at(reproject.now, neighbour, other.depth) - point;
    return height_above(shape, other, way) > 1.0 && height_above(other, shape, -way) < 1.0;
}

// Samples from all over a pixel, or from a draft's larger one, bring in some of a neighbour's light. If that were kept for
// long, it would stay behind as the outline of what has passed.
bool holds_neighbours_light(ivec2 pixel, Shape shape, vec3 point) {
    bool is_draft = reproject.mean_size != size_of(reproject.now);
    if (!is_draft && reproject.samples <= 1) return false;
    for (int i = 0; i < 4; i++) {
        ivec2 step = (i < 2 ? 1 : -1) * ivec2(i % 2, 1 - i % 2);
        if (is_outshone_by(pixel + step, shape, point) || (is_draft && is_outshone_by(pixel + 2 * step, shape, point))) return true;
    }
    return false;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy) + ivec2(0, reproject.first_row), size = size_of(reproject.now);
    if (any(greaterThanEqual(pixel, size))) return;
    Shape shape = unpack_shape(imageLoad(shapes, pixel));
    vec3 point = point_at(reproject.now, pixel, shape.depth);

    Texel old = Texel(vec4(0), vec4(0)), new = old;
    if (reproject.samples > 0) new = new_samples(pixel, shape, point);
    if (reproject.kept > 0.0) old = carried_over(shape, point + reproject.moved);
    float samples = old.light.a + new.light.a, share_of_new = new.light.a / max(samples, 1e-9);
    if (holds_neighbours_light(pixel, shape, point)) samples = min(samples, 1.0);
    imageStore(picture, pixel, vec4(mix(old.light.rgb, new.light.rgb, share_of_new), samples));
    if (HAS_COVERAGE) imageStore(picture, in_second_layer(pixel, size), mix(old.coverage, new.coverage, share_of_new));
}
