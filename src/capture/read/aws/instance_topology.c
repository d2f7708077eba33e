/* `aws ec2 describe-instance-topology`. EKS makes its nodes' labels from the same answer, so
 * instances are read as such nodes. */
#include "base/io/document.h"
#include "capture/read/formats.h"

bool rspn_aws_topology_recognise(const rspn_reader_input *from)
{
    return rspn_scan_has(from->source->text, "\"NetworkNodes\"") &&
           rspn_scan_has(from->source->text, "\"InstanceId\"");
}

/* The network nodes run from the top of the fabric down to the instance's own. */
static rspn_kube_node read_instance(rspn_arena *arena, const rspn_value *instance)
{
    rspn_kube_node node = {rspn_scan_copy(arena, rspn_value_text(instance, "InstanceId")),
                           rspn_scan_copy(arena, rspn_value_text(instance, "InstanceType")),
                           "",
                           "",
                           .ready = true,
                           .location = instance->location};
    int number = 0;
    RSPN_EACH (layer, rspn_value_get(instance, "NetworkNodes"))
        if (layer->kind == RSPN_TEXT && number < RSPN_MOST_LABEL_LEVELS)
            RSPN_PUSH(
                arena, node.labels,
                (rspn_variable){
                    rspn_arena_printf(arena, "topology.k8s.aws/network-node-layer-%d", ++number),
                    rspn_scan_copy(arena, layer->text), layer->location});
    return node;
}

bool rspn_aws_topology_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    rspn_value *root = NULL;
    if (!rspn_document_parse(from->scratch, rspn_without_prompts(from->arena, from->source), &root,
                             err))
        return false;
    capture->kube = RSPN_NEW(from->arena, rspn_kube, 1);
    /* `--query Instances` leaves the bare list. */
    RSPN_EACH (instance, root->kind == RSPN_LIST ? root : rspn_value_get(root, "Instances")) {
        rspn_kube_node node = read_instance(from->arena, instance);
        if (*node.name == '\0')
            return rspn_fail(err, "missing-key", instance->location,
                             "this instance has no `InstanceId`" RSPN_HELP
                             "save all of `aws ec2 describe-instance-topology`");
        RSPN_PUSH(from->arena, capture->kube->nodes, node);
        if (!rspn_check_host_count(capture->kube->nodes.count, node.location, err))
            return false;
    }
    rspn_kube_choose_labels(from->arena, capture->kube, NULL);
    if (*rspn_value_text(root, "NextToken") != '\0')
        rspn_add_finding(from->arena, capture->findings, RSPN_NOTE, "partial-capture",
                         rspn_value_get(root, "NextToken")->location,
                         "this is one page of the instances, since it has a `NextToken`",
                         "leave out --max-items and --no-paginate, or give the other pages too");
    return true;
}
